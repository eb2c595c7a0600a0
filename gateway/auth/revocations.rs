//! How one process tells the others that a grant is gone: a file, which grows by a byte with each
//! revocation. Looking at it is one system call, so every request can afford to.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use crate::Result;
use crate::config::files::{Identity, identity};
use crate::store::{Store, unusable};

const FILE: &str = "revocations";

/// Also differs once the state folder has been replaced.
pub(super) type Mark = Identity;

/// `None` if the file is not there, which has to count as a change.
pub(super) fn mark(store: &Store) -> Option<Mark> {
    identity(&store.dir().join(FILE))
}

pub(super) fn create(store: &Store) -> Result<()> {
    append(store, b"")
}

/// Call it once the revocation is committed.
pub(super) fn announce(store: &Store) -> Result<()> {
    append(store, b".")
}

fn append(store: &Store, bytes: &[u8]) -> Result<()> {
    let path = store.folder("")?.join(FILE);
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(&path);
    file.and_then(|mut file| file.write_all(bytes)).map_err(|error| unusable(&path, &error))
}
