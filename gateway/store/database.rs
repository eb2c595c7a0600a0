//! Opens the database, and never puts a new one in the place of one that was lost.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use rustix::fs::{Access, access};
use url::Url;

use super::unusable;
use crate::Result;

pub(super) const FILE: &str = "toolgate.db";
const WRITE_AHEAD_FILE: &str = "toolgate.db-wal";
/// Locked while the database is opened, and not empty once there has been one.
const SETUP_FILE: &str = "setup.lock";
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Database {
    pub connection: Connection,
    pub migrated: Vec<&'static str>,
    /// `None` for a connection that cannot see later changes.
    identity: Option<[u64; 2]>,
}

impl Database {
    /// `is_durable` makes each commit wait for the disk.
    pub fn open(dir: &Path, is_durable: bool) -> Result<Self> {
        let (connection, identity) = match identity(dir).is_some() && access(dir, Access::WRITE_OK).is_err() {
            true => (open_read_only(dir)?, None),
            false => (open_writable(dir, is_durable)?, identity(dir)),
        };
        Ok(Self { connection, migrated: Vec::new(), identity })
    }

    /// Once the owner has moved or replaced the file, no other process would see what is written to it.
    pub fn is_current(&self, dir: &Path) -> bool {
        self.identity.is_some() && self.identity == identity(dir)
    }
}

/// `None` if the file is missing or empty.
fn identity(dir: &Path) -> Option<[u64; 2]> {
    dir.join(FILE).metadata().ok().filter(|file| file.len() > 0).map(|file| [file.dev(), file.ino()])
}

fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() > 0)
}

fn open_writable(dir: &Path, is_durable: bool) -> Result<Connection> {
    let path = dir.join(FILE);
    // Two processes that switch a new database to WAL at once get an error instead of a wait.
    let setup = OpenOptions::new().append(true).create(true).mode(0o600).open(dir.join(SETUP_FILE));
    let mut setup =
        setup.and_then(|file| file.lock().map(|()| file)).map_err(|error| unusable(dir, &error))?;
    let was_set_up = has_content(&dir.join(SETUP_FILE));
    if !has_content(&path) && (was_set_up || has_content(&dir.join(WRITE_AHEAD_FILE))) {
        // SQLite would start anew.
        return Err(unusable(&path, &"it is empty or missing, but the folder has had one"));
    }
    // SQLite would let everyone read it. Opening one that exists would drop this process's locks on it.
    let _ = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path);
    let open = || {
        let connection = Connection::open(&path)?;
        connection.busy_timeout(PATIENCE)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        connection.pragma_update(None, "synchronous", if is_durable { "FULL" } else { "NORMAL" })?;
        connection.pragma_update(None, "journal_size_limit", 8 << 20)?;
        connection.pragma_update(None, "foreign_keys", true)?;
        connection.execute_batch(
            "CREATE TABLE IF NOT EXISTS areas (name TEXT PRIMARY KEY, version INTEGER NOT NULL)",
        )?;
        Ok::<_, rusqlite::Error>(connection)
    };
    let connection = open().map_err(|error| unusable(&path, &error))?;
    if !was_set_up {
        // If the disk is full, a later opening does it.
        let _ = setup.write_all(b".");
    }
    Ok(connection)
}

fn open_read_only(dir: &Path) -> Result<Connection> {
    let path = dir.join(FILE);
    let mut address = Url::from_file_path(&path).map_err(|()| unusable(&path, &"it is not absolute"))?;
    // SQLite wants to create the write-ahead file, unless it is told that nothing changes.
    address.set_query((!has_content(&dir.join(WRITE_AHEAD_FILE))).then_some("immutable=1"));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    Connection::open_with_flags(address.as_str(), flags).map_err(|error| unusable(&path, &error))
}
