//! A client's file on disk: read as it was saved, and replaced atomically after a backup.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toolgate_manifest::Profile;
use url::Url;

use super::{Dialect, Entry, Link};
use crate::store::draft;
use crate::workspace::real_path;

const BYTE_ORDER_MARK: &str = "\u{feff}";
const OWNER_ONLY: u32 = 0o600;

pub struct ClientFile<'a> {
    dialect: &'a Dialect,
    /// With links resolved, so that a link into a dotfiles folder stays one.
    path: PathBuf,
    /// `None` if there is no file yet.
    saved: Option<String>,
    entry: Entry,
}

pub enum Written {
    Unchanged,
    Created,
    Merged { backup: PathBuf },
}

impl<'a> ClientFile<'a> {
    pub fn read(dialect: &'a Dialect) -> Result<Self> {
        let path = real_path(&std::path::absolute(&dialect.file)?);
        let mut file = Self { dialect, saved: read_if_present(&path)?, path, entry: Entry::new() };
        file.entry = dialect.format.entry(&file.plain_text(), dialect.section)?;
        Ok(file)
    }

    /// The bearer token of the gateway's entry.
    pub fn token(&self) -> Option<&str> {
        self.dialect.token_in(&self.entry)
    }

    /// The profile with which the entry starts the gateway.
    pub fn profile(&self) -> Option<Profile> {
        let words = self.entry.get("args")?.as_array()?.iter().filter_map(|word| word.as_str());
        words.flat_map(|word| word.split('=')).skip_while(|word| *word != "--profile").nth(1)?.parse().ok()
    }

    /// The endpoint of the gateway's entry.
    pub fn url(&self) -> Option<Url> {
        self.entry.get(self.dialect.url_key?)?.as_str()?.parse().ok()
    }

    pub fn write(&self, link: &Link) -> Result<Written> {
        let entry = self.dialect.entry(link, self.entry.clone());
        if entry == self.entry {
            return Ok(Written::Unchanged);
        }
        let text =
            self.as_saved(self.dialect.format.merge(&self.plain_text(), self.dialect.section, &entry)?);
        let folder = self.path.parent().context("it is not a file")?;
        fs::create_dir_all(folder)?;
        let replacement = draft(folder, &text)?;
        let Some(saved) = &self.saved else {
            replacement.persist_noclobber(&self.path)?;
            return Ok(Written::Created);
        };
        // Others may go on reading the file, unless it now holds a token.
        let mask = if matches!(link, Link::Http { .. }) { OWNER_ONLY } else { 0o777 };
        replacement
            .as_file()
            .set_permissions(Permissions::from_mode(self.path.metadata()?.permissions().mode() & mask))?;
        let backup = self.unused_backup_name();
        draft(folder, saved)?.persist_noclobber(&backup)?;
        ensure!(read_if_present(&self.path)? == self.saved, "another program changed it just now");
        replacement.persist(&self.path)?;
        Ok(Written::Merged { backup })
    }

    fn unused_backup_name(&self) -> PathBuf {
        let mut names = (1..).map(|number| self.path.with_added_extension(format!("toolgate-{number}.bak")));
        names.find(|name| name.symlink_metadata().is_err()).expect("the numbers do not end")
    }

    /// Without a byte order mark, and with LF where every line ends in CRLF.
    fn plain_text(&self) -> String {
        let text = self.saved.as_deref().unwrap_or_default().trim_start_matches(BYTE_ORDER_MARK);
        if self.has_crlf() { text.replace("\r\n", "\n") } else { text.to_owned() }
    }

    fn as_saved(&self, plain: String) -> String {
        let has_mark = self.saved.as_ref().is_some_and(|text| text.starts_with(BYTE_ORDER_MARK));
        let text = if self.has_crlf() { plain.replace('\n', "\r\n") } else { plain };
        if has_mark { BYTE_ORDER_MARK.to_owned() + &text } else { text }
    }

    fn has_crlf(&self) -> bool {
        let text = self.saved.as_deref().unwrap_or_default();
        text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count()
    }
}

fn read_if_present(path: &Path) -> io::Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}
