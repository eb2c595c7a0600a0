//! The state folder: one SQLite database and a few private files, shared by every gateway process.

pub mod approvals;
mod database;
mod log;
mod served;
mod summary;

use std::fs::DirBuilder;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use tempfile::{NamedTempFile, TempDir};

use self::database::Database;
pub use log::{Filter, Log, Logged, Record};

use crate::{Code, Error, Result};

/// How an error about the state folder ends.
pub const SEE_DOCTOR: &str = " The owner can run `toolgate doctor` for the fix.";

/// A group of tables with a schema version of its own: the number of migrations that have run.
pub struct Area {
    pub name: &'static str,
    /// Append only, once released.
    pub migrations: &'static [&'static str],
}

/// Opens nothing until it is used.
pub struct Store {
    dir: PathBuf,
    /// Whether a commit waits for the disk.
    durable: bool,
    database: Mutex<Option<Database>>,
}

impl Store {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, durable: true, database: Mutex::default() }
    }

    /// A second connection, whose last commits a power cut may lose.
    pub fn relaxed(&self) -> Self {
        Self { durable: false, ..Self::new(self.dir.clone()) }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Creates a folder inside the state folder, for its owner's eyes only.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.dir.join(name);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&path)
            .map_err(|error| unusable(&path, &error))?;
        Ok(path)
    }

    pub fn with<T>(&self, area: &Area, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut slot = self.database.lock();
        slot.take_if(|database| !database.is_current(&self.dir));
        let database = match &mut *slot {
            Some(database) => database,
            None => slot.insert(Database::open(&self.folder("")?, self.durable)?),
        };
        if !database.migrated.contains(&area.name) {
            migrate(&mut database.connection, area)?;
            database.migrated.push(area.name);
        }
        work(&mut database.connection)
    }

    /// Holds the write lock from the start, and commits if `work` succeeds.
    pub fn transaction<T>(&self, area: &Area, work: impl FnOnce(&Transaction<'_>) -> Result<T>) -> Result<T> {
        self.with(area, |connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        })
    }

    /// Moves the latest commits from the write-ahead file into the database, if this store has it open.
    /// A copy of that alone then has them.
    pub fn consolidate(&self) {
        if let Some(database) =
            self.database.lock().as_ref().filter(|database| database.is_current(&self.dir))
        {
            // If this fails they are still stored.
            let _ = database.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        }
    }

    pub fn read_private(&self, name: &str) -> Result<Option<String>> {
        let path = self.dir.join(name);
        match std::fs::read_to_string(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            read => read.map(Some).map_err(|error| unusable(&path, &error)),
        }
    }

    /// Replaces a file atomically.
    pub fn write_private(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.dir.join(name);
        self.draft(name, bytes)?.persist(&path).map(drop).map_err(|error| unusable(&path, &error))
    }

    /// The file's text. If there is none, the first process to offer one wins.
    pub fn read_or_create_private(&self, name: &str, text: impl FnOnce() -> String) -> Result<String> {
        if let Some(text) = self.read_private(name)? {
            return Ok(text);
        }
        let (path, text) = (self.dir.join(name), text());
        match self.draft(name, text.as_bytes())?.persist_noclobber(&path) {
            Ok(_) => Ok(text),
            Err(failure) => self.read_private(name)?.ok_or_else(|| unusable(&path, &failure)),
        }
    }

    fn draft(&self, name: &str, bytes: &[u8]) -> Result<NamedTempFile> {
        let folder = self.folder(Path::new(name).parent().unwrap_or(Path::new("")))?;
        draft(&folder, bytes).map_err(|error| unusable(&folder, &error))
    }
}

/// A folder that goes with its value. Those that killed gateways have left in `parent` go now.
pub fn scratch_in(parent: &Path) -> io::Result<TempDir> {
    const PREFIX: &str = "toolgate-of-";
    let owner = |name: &str| Pid::from_raw(name.strip_prefix(PREFIX)?.split('.').next()?.parse().ok()?);
    for entry in parent.read_dir()?.flatten() {
        if entry
            .file_name()
            .to_str()
            .and_then(owner)
            .is_some_and(|owner| test_kill_process(owner) == Err(Errno::SRCH))
        {
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
    TempDir::with_prefix_in(format!("{PREFIX}{}.", std::process::id()), parent)
}

/// A file that is whole on the disk, and for its owner's eyes only. `persist` gives it its name.
pub fn draft(folder: &Path, content: impl AsRef<[u8]>) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(content.as_ref())?;
    file.as_file().sync_data()?;
    Ok(file)
}

fn migrate(connection: &mut Connection, area: &Area) -> Result<()> {
    let version = |connection: &Connection| {
        let stored =
            connection.query_row("SELECT version FROM areas WHERE name = ?", [area.name], |row| row.get(0));
        stored.optional().map(|version: Option<u32>| version.unwrap_or(0) as usize)
    };
    if version(connection)? == area.migrations.len() {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let Some(missing) = area.migrations.get(version(&transaction)?..) else {
        return Err(Code::Storage
            .error(format!("A newer toolgate wrote the stored {}. Upgrade this one.", area.name)));
    };
    missing.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.execute("REPLACE INTO areas VALUES (?, ?)", (area.name, area.migrations.len() as u32))?;
    Ok(transaction.commit()?)
}

pub fn unusable(path: &Path, cause: &dyn std::fmt::Display) -> Error {
    Code::Storage.error(format!("The gateway cannot use {}: {cause}.{SEE_DOCTOR}", path.display()))
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        unusable(Path::new(database::FILE), &error)
    }
}

/// Milliseconds since 1970, as every table stores times.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// The time that lies `duration` ahead.
pub fn after(duration: Duration) -> i64 {
    now().saturating_add(duration.as_millis().try_into().unwrap_or(i64::MAX))
}

/// `bytes` random bytes, in hexadecimal.
pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the system has a source of randomness");
    random.iter().map(|byte| format!("{byte:02x}")).collect()
}
