//! Flags, environment and files, resolved into ready objects, and kept current.

mod live;
mod trust;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::ensure;
pub use live::LiveConfig;
use toolgate_manifest::{Diagnostic, Profile, Source};
pub use trust::{Admitted, admit};

use crate::config::flow::ProjectEntry;
use crate::config::servers::Servers;
use crate::config::{Files, Flow, Locations, expand_home};
use crate::workspace::{FileRules, Project, real_path};

/// What the command line and the environment say. They beat the files.
#[derive(Clone, Debug)]
pub struct Options {
    pub locations: Locations,
    pub roots: Vec<PathBuf>,
    pub profile: Option<Profile>,
    pub full: bool,
    pub zero_interruption: bool,
    /// Whether the process ends after one call, so that nothing is worth keeping warm.
    pub is_one_call: bool,
    /// Refuses what only the catalog can judge.
    pub check: fn(&Settings) -> Result<(), Diagnostic>,
}

pub struct Settings {
    pub locations: Locations,
    pub is_one_call: bool,
    pub flow: Flow,
    pub flow_source: Source,
    /// The default first. Never empty.
    pub projects: Vec<Arc<Project>>,
    /// What is wrong, but no reason not to start.
    pub flaws: Vec<Diagnostic>,
    pub servers: Servers,
    /// The user's own manifests, not yet checked.
    pub manifests: Vec<Source>,
}

impl Settings {
    /// A project of `previous` that has not changed is kept, with what it has learnt.
    pub fn resolve(options: &Options, files: &Files, previous: Option<&Self>) -> anyhow::Result<Self> {
        let locations = options.locations.clone();
        let flow_source = files.source(&locations.flow_file);
        let mut flow = Flow::parse(&flow_source)?;
        flow.profile = options.profile.unwrap_or(flow.profile);
        flow.compact.enabled &= !options.full;
        flow.zero_interruption.enabled |= options.zero_interruption;

        if options.is_one_call {
            flow.index.max_bytes = 0;
        }

        let rules = Arc::new(FileRules::new(&flow, &locations));
        let mut projects: Vec<Arc<Project>> = Vec::new();
        let (entries, absences) = project_entries(options, &flow, &flow_source, previous)?;
        let flaws = [absences, flow.flaws(&flow_source), files.unreadable.clone()].concat();
        for entry in entries {
            let folder =
                entry.path.file_name().map_or("root".into(), |name| name.to_string_lossy().into_owned());
            let id = entry.id.unwrap_or_else(|| unused_id(&folder, &projects));
            let project =
                Project::new(id, entry.name.unwrap_or(folder), entry.path, entry.test_command, rules.clone());
            let unchanged =
                previous.and_then(|settings| settings.projects.iter().find(|old| old.is_same_as(&project)));
            projects.push(unchanged.cloned().unwrap_or_else(|| Arc::new(project)));
        }
        let servers = Servers::parse(&files.source(&locations.servers_file()))?;
        let (manifests, is_one_call) = (files.manifests(&locations), options.is_one_call);
        let settings =
            Self { manifests, is_one_call, locations, flow, flow_source, projects, flaws, servers };
        (options.check)(&settings)?;
        Ok(settings)
    }

    /// Those whose folders are there.
    pub fn present_projects(&self) -> impl Iterator<Item = &Arc<Project>> {
        self.projects.iter().filter(|project| project.root.is_dir())
    }
}

/// The projects to serve, with real paths, and which of them are missing. A root on the command line
/// takes its id from the file.
fn project_entries(
    options: &Options,
    flow: &Flow,
    source: &Source,
    previous: Option<&Settings>,
) -> anyhow::Result<(Vec<ProjectEntry>, Vec<Diagnostic>)> {
    /// As at the start, even if it has been moved or removed since.
    static CURRENT_FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_dir().ok());
    // A served root that is away for now must not hold back an edit, such as one to a narrower profile.
    let served = previous.map_or(&[][..], |settings| &settings.projects);
    let is_root = |path: &Path| path.is_dir() || served.iter().any(|project| project.root == path);
    let base = options.locations.flow_file.parent().unwrap_or(Path::new("/"));
    let (mut configured, mut absences) = (flow.projects.clone(), Vec::new());
    for (index, entry) in configured.iter_mut().enumerate() {
        entry.path = real_path(&base.join(expand_home(&entry.path)));
        if options.roots.is_empty() && !is_root(&entry.path) {
            let problem = format!("{} is not a folder", entry.path.display());
            absences.push(source.fault(
                &format!("projects.{index}.path"),
                problem,
                "correct the path, or remove the project",
            ));
        }
        if entry.id.is_some() && flow.projects[..index].iter().any(|earlier| earlier.id == entry.id) {
            Err(source.fault(
                &format!("projects.{index}.id"),
                "two projects have this id",
                "rename one of them",
            ))?;
        }
    }
    if options.roots.is_empty() && !configured.is_empty() {
        // A disk that is not mounted yet must not take the other projects down.
        if absences.len() == configured.len() {
            return Err(absences.swap_remove(0).into());
        }
        return Ok((configured, absences));
    }
    let mut entries: Vec<ProjectEntry> = Vec::new();
    let here = [PathBuf::from(".")];
    for root in if options.roots.is_empty() { &here[..] } else { &options.roots } {
        let path = CURRENT_FOLDER.clone().unwrap_or_default().join(expand_home(root));
        ensure!(path.is_absolute(), "the current folder is gone");
        let path = real_path(&path);
        ensure!(is_root(&path), "the root {} is not a folder", root.display());
        if entries.iter().all(|entry| entry.path != path) {
            let known = configured.iter().find(|entry| entry.path == path).cloned();
            entries.push(known.unwrap_or(ProjectEntry { id: None, path, name: None, test_command: None }));
        }
    }
    Ok((entries, absences))
}

fn unused_id(folder: &str, projects: &[Arc<Project>]) -> String {
    let plain = folder.replace(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '_' | '.'), "-");
    let candidates =
        (1..).map(|number| if number == 1 { plain.clone() } else { format!("{plain}-{number}") });
    candidates.into_iter().find(|id| projects.iter().all(|project| project.id != *id)).unwrap_or_default()
}
