//! Start-up, reading and changing files.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::harness::{Bench, Client, compare, median, output, row};

const PEER: &str = "rust-mcp-filesystem";

fn peer(root: &Path) -> Result<Client> {
    let mut command = Command::new(PEER);
    command.arg("--allow-write").arg(root);
    Client::start(command)
}

/// Lines of 50 bytes, each with its number.
fn write_lines(path: &Path, lines: usize) -> Result<()> {
    let mut file = BufWriter::new(std::fs::File::create(path)?);
    (1..=lines)
        .try_for_each(|number| writeln!(file, "line {number:09} of a log that goes on and on and on"))?;
    Ok(file.into_inner()?.sync_all()?)
}

fn checked(client: &mut Client, tool: &str, arguments: Value, expected: &str) -> Result<Duration> {
    let called = client.call(tool, arguments)?;
    ensure!(called.text.contains(expected), "{tool} lacks `{expected}`: {:.300}", called.text);
    Ok(called.time)
}

pub fn reading(bench: &Bench) -> Result<()> {
    let root = bench.folder("project")?;
    let (small, large) = (root.join("small.txt"), root.join("large.log"));
    write_lines(&small, 40)?;
    write_lines(&large, 4_000_000)?;

    let start_up = |start: &dyn Fn() -> Result<Client>| {
        let started = Instant::now();
        let mut client = start()?;
        ensure!(client.request("tools/list", json!({}))?.0["tools"][0].is_object(), "no tools");
        Ok((started.elapsed(), client.memory("VmRSS")?))
    };
    // By turns, so that a slow moment of the machine falls on both.
    let pair = |_| anyhow::Ok((start_up(&|| bench.gateway(&root))?, start_up(&|| peer(&root))?));
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..201).map(pair).collect::<Result<_>>()?;
    let [ours, theirs] = [ours, theirs].map(|mut starts| {
        starts.sort_by_key(|(time, _)| *time);
        starts[starts.len() / 2]
    });
    compare("Start to first `tools/list`", ours.0, PEER, theirs.0, "1×");
    let ratio = format!("{:.2}× as much", ours.1 / theirs.1);
    row(
        "Idle memory",
        &format!("{:.1} MiB", ours.1),
        &format!("{PEER} {:.1} MiB", theirs.1),
        &ratio,
        "1.5× as much",
    );

    let (mut gateway, mut peer) = (bench.gateway(&root)?, peer(&root)?);
    let size = gateway.request("tools/list", json!({}))?.0["tools"].to_string().len();
    row("Size of the compact `tools/list`", &format!("{size} bytes"), "", "", "18000 bytes");
    let ours = median(5001, || checked(&mut gateway, "read", json!({ "path": small }), "line 000000040"))?;
    let theirs =
        median(5001, || checked(&mut peer, "read_text_file", json!({ "path": small }), "line 000000040"))?;
    compare("Small read over stdio", ours, PEER, theirs, "2×");

    let page = |client: &mut Client, first: usize| {
        checked(
            client,
            "read",
            json!({ "path": large, "startLine": first }),
            &format!("line {:09}", first + 499),
        )
    };
    let theirs = median(5, || {
        checked(
            &mut peer,
            "read_file_lines",
            json!({ "path": large, "offset": 1_999_999, "limit": 500 }),
            "line 002000499",
        )
    })?;
    compare(
        "500 lines from the middle of 200 MB",
        median(5, || page(&mut bench.gateway(&root)?, 2_000_000))?,
        PEER,
        theirs,
        "5×",
    );
    let mut firsts = (2_000_000..).step_by(500);
    compare(
        "The pages after those",
        median(51, || page(&mut gateway, firsts.next().unwrap_or(1)))?,
        PEER,
        theirs,
        "100×",
    );
    Ok(())
}

pub fn writing(bench: &Bench) -> Result<()> {
    let root = bench.folder("project")?;
    let (mut gateway, mut peer) = (bench.gateway(&root)?, peer(&root)?);
    for (work, lines, runs) in [("Edit in a small file", 40, 101), ("Edit in a 100 MB file", 2_000_000, 3)] {
        let path = root.join("edited.log");
        write_lines(&path, lines)?;
        let mut marks = [format!("line {:09}", lines / 2), "the changed one".to_owned()];
        let mut edit = |client: &mut Client| {
            let arguments = json!({ "path": path, "edits": [{ "oldText": marks[0], "newText": marks[1] }] });
            marks.swap(0, 1);
            checked(client, "edit_file", arguments, &format!("+{}", marks[0]))
        };
        compare(work, median(runs, || edit(&mut gateway))?, PEER, median(runs, || edit(&mut peer))?, "none");
    }
    patch(bench, &mut gateway, &root)?;
    zip(bench, &root)
}

fn patch(bench: &Bench, gateway: &mut Client, root: &Path) -> Result<()> {
    (0..500).try_for_each(|file| write_lines(&root.join(format!("file{file}.txt")), 200))?;
    let mut lines = ["line 000000100 of a log that goes on and on and on", "changed"];
    let mut next_patch = || {
        lines.swap(0, 1);
        let hunk = format!("@@ -100 +100 @@\n-{}\n+{}\n", lines[1], lines[0]);
        (0..500).map(|file| format!("--- a/file{file}.txt\n+++ b/file{file}.txt\n{hunk}")).collect::<String>()
    };
    let ours =
        median(5, || checked(gateway, "apply_patch", json!({ "patch": next_patch() }), r#""files":500"#))?;
    output(Command::new("git").args(["init", "--quiet"]).current_dir(root))?;
    let file = bench.scratch.path().join("change.patch");
    let theirs = median(5, || {
        std::fs::write(&file, next_patch())?;
        let applied = output(
            Command::new("git")
                .args(["apply", "--unidiff-zero", "--summary", "--stat", "--apply"])
                .arg(&file)
                .current_dir(root),
        )?;
        ensure!(applied.text.contains("500 files changed"), "git apply failed");
        Ok(applied.time)
    })?;
    compare("Patch of 500 files", ours, "`git apply`", theirs, "none");
    Ok(())
}

fn zip(bench: &Bench, root: &Path) -> Result<()> {
    let mut command = bench.toolgate("stdio", root);
    command.arg(root).arg(&bench.corpus);
    let (mut gateway, source, archive) =
        (Client::start(command)?, bench.corpus.join("drivers/net"), root.join("net.zip"));
    let remove = || std::fs::remove_file(&archive).unwrap_or_default();
    let ours = median(3, || {
        remove();
        checked(&mut gateway, "zip_create", json!({ "source": source, "destination": archive }), "changeId")
    })?;
    ensure!(
        output(Command::new("unzip").arg("-tq").arg(&archive))?.text.starts_with("No errors"),
        "unzip refuses the archive"
    );
    let our_size = archive.metadata()?.len() as f64;
    let theirs = median(3, || {
        remove();
        Ok(output(Command::new("zip").arg("-qr").arg(&archive).arg(".").current_dir(&source))?.time)
    })?;
    let work =
        format!("Zip of `drivers/net` ({:.2}× the peer's size)", our_size / archive.metadata()?.len() as f64);
    compare(&work, ours, "`zip -r`", theirs, "2×");
    Ok(())
}
