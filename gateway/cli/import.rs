//! `toolgate import`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use toolgate_manifest::Source;

use super::options::Folders;
use super::{Exit, exit_code};
use crate::clients::import::{Converted, GATEWAY_ITSELF, convert};
use crate::config::read_source;
use crate::config::servers::Servers;
use crate::printable;
use crate::workspace::real_path;

#[derive(clap::Args)]
#[command(after_help = "Example: toolgate import ~/.cursor/mcp.json")]
pub struct Command {
    /// A server list of Claude Desktop, Claude Code, Cursor, VS Code or Codex
    file: PathBuf,
    /// Print the tables that would be added, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    folders: Folders,
}

impl Command {
    pub fn run(self) -> Exit {
        let servers = convert(&read_source(&self.file)?, &std::path::absolute(&self.file)?)?;
        let path = real_path(&self.folders.locations()?.servers_file());
        let mut target =
            if path.exists() { read_source(&path)? } else { Source::new(path.display().to_string(), "") };
        let newline = if target.text.contains("\r\n") { "\r\n" } else { "\n" };
        let (mut report, mut added, mut is_whole) = (String::new(), String::new(), true);
        for Converted { name, table, notes } in servers {
            match table {
                _ if Servers::parse(&target)?.get(&name).is_some() => {
                    report += &format!("kept {name}: a server of this name is there already\n");
                }
                Ok(table) => {
                    // Appending leaves every comment and line of the file as it was.
                    let gap = newline.repeat(
                        usize::from(!target.text.is_empty()) * (2 - usize::from(target.text.ends_with('\n'))),
                    );
                    target.text += &(gap + &table.trim_start().replace('\n', newline));
                    added += &format!("{}\n", table.trim_start());
                    report += &format!("{} {name}\n", if self.dry_run { "would add" } else { "added" });
                    report.extend(notes.iter().map(|note| format!("  note: {note}\n")));
                }
                Err(problem) => {
                    is_whole &= problem == GATEWAY_ITSELF;
                    report += &format!("skipped {name}: {problem}\n");
                }
            }
        }
        Servers::parse(&target)
            .context("nothing was changed, since the new tables do not fit into the file")?;
        if self.dry_run {
            report = added + &report;
        } else if !added.is_empty() {
            save(&path, &target.text).with_context(|| format!("cannot write {}", path.display()))?;
            report += &format!(
                "Saved {}. `toolgate tools` starts the servers and shows their tools.\n",
                path.display()
            );
        }
        std::io::stdout().write_all(printable(&report).as_bytes())?;
        Ok(exit_code(is_whole))
    }
}

/// A new file is for its owner's eyes only, since server lists hold keys.
fn save(path: &Path, text: &str) -> anyhow::Result<()> {
    let folder = path.parent().context("it has no folder")?;
    std::fs::create_dir_all(folder)?;
    let draft = crate::store::draft(folder, text)?;
    if let Ok(before) = path.metadata() {
        draft.as_file().set_permissions(before.permissions())?;
    }
    draft.persist(path)?;
    Ok(())
}
