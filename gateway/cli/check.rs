//! `toolgate check`

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::bail;
use toolgate_manifest::{Diagnostic, Rules, Source, check_library, check_sources, yaml};

use super::options::Folders;
use super::{Exit, exit_code};
use crate::catalog::{Toolbox, wording_rules};
use crate::config::files::yaml_files;
use crate::config::servers::Servers;
use crate::config::{Files, Flow, read_source};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Command {
    /// Manifests, flow files, server lists, or folders of them [default: the configuration in use]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    folders: Folders,
}

#[derive(Default)]
struct Findings {
    files: usize,
    faults: Vec<String>,
    /// Manifests that would load beside the built-in tools.
    additions: Vec<Source>,
    /// Manifests of source trees, by their wording rules. Each tree's make a whole catalog.
    catalogs: BTreeMap<PathBuf, Vec<Source>>,
}

impl Command {
    pub fn run(self) -> Exit {
        let mut findings = Findings::default();
        if self.paths.is_empty() {
            findings.check_configuration(&self.folders)?;
        }
        for path in &self.paths {
            if !path.exists() {
                bail!("{} does not exist", path.display());
            }
            for entry in ignore::WalkBuilder::new(path).sort_by_file_name(Ord::cmp).build() {
                findings.add(entry?.path());
            }
        }
        findings.check_manifests()?;
        let Findings { files, faults, .. } = findings;
        for fault in &faults {
            writeln!(std::io::stderr(), "error: {fault}")?;
        }
        writeln!(std::io::stdout(), "files checked: {files}, faults: {}", faults.len())?;
        Ok(exit_code(faults.is_empty()))
    }
}

impl Findings {
    fn check_configuration(&mut self, folders: &Folders) -> anyhow::Result<()> {
        let options = folders.options(Vec::new())?;
        let files = Files::read(&options.locations)?;
        self.files = files.count();
        match Settings::resolve(&options, &files, None) {
            Ok(settings) => self.report(configuration_faults(&settings)),
            Err(error) => self.faults.push(format!("{error:#}")),
        }
        Ok(())
    }

    fn add(&mut self, path: &Path) {
        let is_toml = path.extension().is_some_and(|kind| kind == "toml");
        if !(path.is_file() && (is_toml || yaml::is_yaml(path))) {
            return;
        }
        self.files += 1;
        let Ok(source) = read_source(path).map_err(|fault| self.report([fault])) else { return };
        let is_manifest =
            source.text.lines().any(|line| line.starts_with("name:") || line.starts_with("description:"));
        match rules_above(path) {
            _ if is_toml => self.report(Servers::parse(&source).err()),
            _ if path.ends_with("wording.yaml") => self.report(Rules::parse(&source).err()),
            _ if path.with_file_name("wording.yaml").is_file() => {
                self.catalogs.entry(path.with_file_name("wording.yaml")).or_default().push(source);
            }
            Some(rules) => self.catalogs.entry(rules).or_default().push(source),
            _ if is_manifest || path.parent().is_some_and(|folder| folder.ends_with("tools")) => {
                self.additions.push(source)
            }
            _ => {
                self.report(Flow::parse(&source).map_or_else(|fault| vec![fault], |flow| flow.flaws(&source)))
            }
        }
    }

    fn check_manifests(&mut self) -> anyhow::Result<()> {
        let additions = std::mem::take(&mut self.additions);
        self.report(Toolbox::with_manifests(additions).faults);
        std::mem::take(&mut self.catalogs)
            .iter()
            .try_for_each(|(rules, named)| self.check_catalog(rules, named))
    }

    fn check_catalog(&mut self, rules_file: &Path, named: &[Source]) -> anyhow::Result<()> {
        let rules = Rules::parse(&read_source(rules_file)?).unwrap_or_else(|_| wording_rules());
        // A route or a reference can only be judged beside the other manifests.
        let folder = |name: &str| sources_in(&rules_file.with_file_name(name));
        let (tools, mut faults) = check_sources(Vec::new(), folder("tools")?, &rules);
        // Prompts and resources can only be judged beside sound tools, so until then those faults are theirs.
        let is_tool = |source: &Source| {
            Path::new(&source.file)
                .canonicalize()
                .is_ok_and(|file| file.parent().is_some_and(|folder| folder.ends_with("tools")))
        };
        let is_held_up = !faults.is_empty() && !named.iter().all(is_tool);
        if faults.is_empty() {
            faults = check_library(
                &tools,
                &[folder(".")?, folder("resources")?, folder("prompts")?].concat(),
                &rules,
            )
            .1;
        }
        let name = |file: &str| Path::new(file).canonicalize().ok();
        self.report(faults.into_iter().filter(|fault| {
            is_held_up || named.iter().any(|source| name(&source.file) == name(&fault.file))
        }));
        Ok(())
    }

    fn report(&mut self, faults: impl IntoIterator<Item = Diagnostic>) {
        self.faults.extend(faults.into_iter().map(|fault| fault.to_string()));
    }
}

/// What is wrong with a configuration that a gateway would start on.
pub(super) fn configuration_faults(settings: &Settings) -> Vec<Diagnostic> {
    [settings.flaws.clone(), Toolbox::new(settings).faults].concat()
}

/// The wording rules of the source tree that holds this manifest, if one does.
fn rules_above(manifest: &Path) -> Option<PathBuf> {
    let folder = manifest.parent()?;
    let above = if folder.file_name().is_some() { folder.parent()?.to_owned() } else { folder.join("..") };
    Some(above.join("wording.yaml")).filter(|rules| rules.is_file())
}

fn sources_in(folder: &Path) -> anyhow::Result<Vec<Source>> {
    yaml_files(folder).iter().map(|path| Ok(read_source(path)?)).collect()
}
