//! The configuration's files as text, and a cheap way to tell that they changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytes;
use serde::{Deserialize, Serialize};
use toolgate_manifest::{Source, yaml};

use super::Locations;

const LARGEST_FILE: u64 = 4 << 20;

/// The text of each file that exists.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Files(pub BTreeMap<PathBuf, String>);

impl Files {
    pub fn read(locations: &Locations) -> anyhow::Result<Self> {
        let existing = watched(locations).into_iter().filter(|path| path.is_file());
        existing
            .map(|path| Ok((path.clone(), read_source(&path)?.text)))
            .collect::<anyhow::Result<_>>()
            .map(Self)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Empty for a file that does not exist.
    pub fn source(&self, path: &Path) -> Source {
        Source::new(path.display().to_string(), self.0.get(path).map_or("", String::as_str))
    }

    pub fn manifests(&self, locations: &Locations) -> Vec<Source> {
        let folder = locations.tools_dir();
        self.0.keys().filter(|path| path.parent() == Some(&folder)).map(|path| self.source(path)).collect()
    }

    /// Whether a file that had text in `earlier` has none here, as it is midway through being saved.
    pub fn lost_text_since(&self, earlier: &Self) -> bool {
        earlier.0.iter().any(|(path, text)| !text.is_empty() && self.0.get(path).is_none_or(String::is_empty))
    }
}

pub fn read_source(path: &Path) -> anyhow::Result<Source> {
    let mut bytes = Vec::new();
    let read = File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file).take(LARGEST_FILE + 1).read_to_end(&mut bytes));
    let size = read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(size as u64 <= LARGEST_FILE, "{} is larger than {LARGEST_FILE} bytes", path.display());
    let text = String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
        anyhow!("{}:{line}: this line is not UTF-8\n  fix: save the file as UTF-8", path.display())
    })?;
    Ok(Source::new(path.display().to_string(), &text))
}

/// Every path whose change is a change of the configuration.
pub fn watched(locations: &Locations) -> Vec<PathBuf> {
    let fixed = [locations.flow_file.clone(), locations.servers_file(), locations.tools_dir()];
    fixed.into_iter().chain(yaml_files(&locations.tools_dir())).collect()
}

/// In order. A folder that cannot be read has none.
pub fn yaml_files(folder: &Path) -> BTreeSet<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| yaml::is_yaml(path)).collect()
}

/// The watched paths as they were at one time.
pub struct Stamp(Vec<(PathBuf, Option<Identity>)>);

impl Stamp {
    pub fn take(locations: &Locations) -> Self {
        Self(watched(locations).into_iter().map(|path| (path.clone(), identity(&path))).collect())
    }

    pub fn is_current(&self) -> bool {
        self.0.iter().all(|(path, then)| identity(path) == *then)
    }
}

/// Differs once a file has been written or replaced.
pub type Identity = [i64; 4];

pub fn identity(path: &Path) -> Option<Identity> {
    let file = path.metadata().ok()?;
    Some([file.ino() as i64, file.size() as i64, file.ctime(), file.ctime_nsec()])
}
