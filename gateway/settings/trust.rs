//! Configuration inside a served project. An agent could write it, so a change waits for the owner.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use similar::TextDiff;
use xxhash_rust::xxh3::xxh3_64;

use super::{Options, Settings};
use crate::Code;
use crate::config::files::watched;
use crate::config::{Files, Locations};
use crate::store::Store;
use crate::store::approvals::Request;
use crate::workspace::real_path_from;

const VERSION: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);

/// The exposed files as they were at first use, or as the owner last approved them.
#[derive(Serialize, Deserialize)]
struct Trusted {
    version: u32,
    /// Remembered, so that a change cannot escape by dropping its own project.
    roots: Vec<PathBuf>,
    files: Files,
}

pub struct Admitted {
    pub settings: Settings,
    /// Why a change on disk is not in force.
    pub held_back: Option<String>,
}

/// The settings that are in force with these files on the disk.
pub fn admit(
    options: &Options,
    files: &Files,
    previous: Option<&Settings>,
    store: &Store,
) -> anyhow::Result<Admitted> {
    let locations = &options.locations;
    let record = record_name(locations);
    // Otherwise, while one process uses an approval up, another would ask for a second.
    let _turn =
        std::fs::File::open(store.dir().join("trusted")).and_then(|folder| folder.lock().map(|()| folder));
    let trusted = load(store, &record)?;
    let change = trusted.as_ref().map(|trusted| (trusted, exposed(files, &trusted.roots)));
    // A broken change is reported as broken, and nobody is asked to approve it.
    let settings = Settings::resolve(options, files, previous)?;
    if let Some((trusted, exposed)) = &change {
        let request = Request {
            caller: "configuration",
            subject: &subject(locations),
            detail: &difference(&trusted.files, exposed),
            lifetime: PATIENCE,
        };
        // A request that stays behind does no harm, so a state folder that is full must not stop the start.
        let _ = store.approvals().supersede(&request);
        match if trusted.files == *exposed { Ok(()) } else { store.approvals().require(&request) } {
            Ok(()) => {}
            Err(refusal) if matches!(refusal.code, Code::ApprovalRequired | Code::Denied) => {
                let mut files = files.clone();
                files.texts.retain(|path, _| !exposed.texts.contains_key(path));
                files.texts.extend(trusted.files.texts.clone());
                return Ok(Admitted {
                    settings: Settings::resolve(options, &files, previous)?,
                    held_back: Some(refusal.message),
                });
            }
            Err(error) => return Err(error.into()),
        }
    }
    let paths = watched(locations);
    // A single command in the home folder is the owner looking around, not an agent at work there.
    let is_look_around =
        |root: &Path| options.is_one_call && dirs::home_dir().is_some_and(|home| home.starts_with(root));
    let served =
        settings.projects.iter().map(|project| project.root.clone()).filter(|root| !is_look_around(root));
    let mut roots: Vec<PathBuf> =
        served.filter(|root| paths.iter().any(|path| is_inside(path, root))).collect();
    if let Some((trusted, _)) = change.filter(|(trusted, exposed)| trusted.files == *exposed) {
        if roots.iter().all(|root| trusted.roots.contains(root)) {
            return Ok(Admitted { settings, held_back: None });
        }
        roots.extend(trusted.roots.iter().cloned());
    }
    if trusted.is_some() || !roots.is_empty() {
        let trusted = Trusted { version: VERSION, files: exposed(files, &roots), roots };
        store.write_private(&record, &serde_json::to_vec(&trusted)?)?;
    }
    Ok(Admitted { settings, held_back: None })
}

/// It tells apart the configurations that share a state folder.
fn subject(Locations { config_dir, flow_file, .. }: &Locations) -> String {
    let apart = (flow_file.parent() != Some(config_dir)).then(|| format!(" and {}", flow_file.display()));
    format!("a change to the configuration in {}{}", config_dir.display(), apart.unwrap_or_default())
}

fn record_name(locations: &Locations) -> String {
    let key = format!("{}\0{}", locations.config_dir.display(), locations.flow_file.display());
    format!("trusted/{:016x}.json", xxh3_64(key.as_bytes()))
}

fn load(store: &Store, record: &str) -> anyhow::Result<Option<Trusted>> {
    let Some(text) = store.read_private(record)? else { return Ok(None) };
    let path = store.dir().join(record);
    let trusted: Trusted =
        serde_json::from_str(&text).with_context(|| format!("{} is damaged", path.display()))?;
    ensure!(trusted.version == VERSION, "{} was written by a newer toolgate", path.display());
    Ok(Some(trusted))
}

fn exposed(files: &Files, roots: &[PathBuf]) -> Files {
    let mut texts = files.texts.clone();
    texts.retain(|path, _| roots.iter().any(|root| is_inside(path, root)));
    Files { texts, ..Files::default() }
}

/// Whether the file lies in `root`, or a folder or link on the way to it does.
fn is_inside(path: &Path, root: &Path) -> bool {
    let mut place = PathBuf::new();
    for step in path.components() {
        if matches!(step, Component::Normal(_)) && place.starts_with(root) {
            return true;
        }
        place = real_path_from(&place, step.as_ref());
    }
    place.starts_with(root)
}

fn difference(before: &Files, after: &Files) -> String {
    let paths: std::collections::BTreeSet<_> = before.texts.keys().chain(after.texts.keys()).collect();
    let of_file = |path: &PathBuf| {
        let (before, after) = (before.source(path), after.source(path));
        TextDiff::from_lines(&before.text, &after.text)
            .unified_diff()
            .header(&before.file, &after.file)
            .to_string()
    };
    paths.into_iter().map(of_file).collect()
}
