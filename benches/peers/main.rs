//! Times the release binary beside its peers, and prints the ratios. See `docs/performance.md`.
//!
//! `cargo bench --bench peers -- CORPUS [GROUP...]`

mod commands;
mod files;
mod git;
pub mod harness;
mod http;
mod proxy;
mod screenshot;
mod search;
mod survey;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::harness::Bench;

type Group = fn(&Bench) -> Result<()>;

const GROUPS: &[(&str, Group)] = &[
    ("search", search::run),
    ("read", files::reading),
    ("write", files::writing),
    ("git", git::run),
    ("commands", commands::run),
    ("proxy", proxy::run),
    ("screenshot", screenshot::run),
    ("survey", survey::run),
];

fn main() -> Result<()> {
    if std::env::args().nth(1).as_deref() == Some(proxy::ECHO_FLAG) {
        return proxy::serve_echo();
    }
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let corpus =
        PathBuf::from(arguments.next().context("usage: cargo bench --bench peers -- CORPUS [GROUP...]")?);
    let wanted: Vec<String> = arguments.collect();
    let names: Vec<&str> = GROUPS.iter().map(|(name, _)| *name).collect();
    ensure!(wanted.iter().all(|name| names.contains(&name.as_str())), "the groups are: {}", names.join(", "));
    println!("| Work | toolgate | Peer | Ratio | Target |\n|---|---|---|---|---|");
    for (name, run) in
        GROUPS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        run(&Bench::new(&corpus)?).with_context(|| format!("in the group `{name}`"))?;
    }
    Ok(())
}
