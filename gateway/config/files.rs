//! The configuration's files as text, and a cheap way to tell that they changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use serde::{Deserialize, Serialize};
use toolgate_manifest::{Diagnostic, Source, yaml};

use super::Locations;

const LARGEST_FILE: u64 = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Files {
    /// Of each file that exists.
    pub texts: BTreeMap<PathBuf, String>,
    /// Manifests that are not among those. Like any broken one, they cost only their own tool.
    #[serde(skip)]
    pub unreadable: Vec<Diagnostic>,
}

impl Files {
    pub fn read(locations: &Locations) -> Result<Self, Diagnostic> {
        let mut files = Self::default();
        for path in watched(locations).into_iter().filter(|path| path.is_file()) {
            match read_source(&path) {
                Ok(source) => drop(files.texts.insert(path, source.text)),
                Err(fault) if path.parent() == Some(&locations.tools_dir()) => files.unreadable.push(fault),
                Err(fault) => return Err(fault),
            }
        }
        Ok(files)
    }

    pub fn count(&self) -> usize {
        self.texts.len() + self.unreadable.len()
    }

    /// Empty for a file that does not exist.
    pub fn source(&self, path: &Path) -> Source {
        Source::new(path.display().to_string(), self.texts.get(path).map_or("", String::as_str))
    }

    pub fn manifests(&self, locations: &Locations) -> Vec<Source> {
        let folder = locations.tools_dir();
        self.texts
            .keys()
            .filter(|path| path.parent() == Some(&folder))
            .map(|path| self.source(path))
            .collect()
    }

    /// Whether a file that had text in `earlier` has none here, as it is midway through being saved.
    pub fn lost_text_since(&self, earlier: &Self) -> bool {
        earlier
            .texts
            .iter()
            .any(|(path, text)| !text.is_empty() && self.texts.get(path).is_none_or(String::is_empty))
    }
}

pub fn read_source(path: &Path) -> Result<Source, Diagnostic> {
    let (file, mut bytes) = (path.display().to_string(), Vec::new());
    let fault = |line, problem: &str, fix: &str| Diagnostic {
        file: file.clone(),
        position: (line, 1),
        problem: problem.to_owned(),
        fix: fix.to_owned(),
    };
    let read = File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file).take(LARGEST_FILE + 1).read_to_end(&mut bytes));
    let size = read
        .map_err(|error| fault(1, &format!("cannot read it: {error}"), "check its path and permissions"))?;
    if size as u64 > LARGEST_FILE {
        return Err(fault(1, &format!("it is larger than {LARGEST_FILE} bytes"), "shorten it"));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
        fault(line, "this line is not UTF-8", "save the file as UTF-8")
    })?;
    Ok(Source::new(file, &text))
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
