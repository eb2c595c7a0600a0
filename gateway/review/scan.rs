//! The secret scan, of files or of what is staged.

use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;

use tokio_util::sync::CancellationToken;

use super::Finding;
use crate::Result;
use crate::control::Control;
use crate::git::{Diff, LARGEST_TEXT};
use crate::secrets::{self, LONGEST_SECRET, Secret};
use crate::workspace::parallel::in_order;
use crate::workspace::text::{Form, HEAD, count_newlines, path_text, read_at};
use crate::workspace::{Entry, Kind, Listing};

/// A file is scanned this much at a time, so its size does not matter.
const PIECE: usize = 1 << 20;
/// Each piece sees this much of its neighbours, for secrets and allow markers that cross the cut.
const MARGIN: usize = 2 * LONGEST_SECRET;

#[derive(Default)]
pub struct Scan {
    /// In path, then line order.
    pub findings: Vec<Finding>,
    pub files: usize,
    /// What should have been scanned and was not.
    pub unread: Vec<String>,
}

/// Withheld files are scanned too. Binary ones are not.
pub fn scan_tree(listing: &Listing, control: &Control) -> Result<Scan> {
    let (mut scan, mut entries) = (Scan::default(), listing.entries());
    let worker = |stop: CancellationToken| {
        let (mut head, mut text) = (vec![0; HEAD], Vec::new());
        move |entry: Entry| {
            let found = listing.open(&entry).and_then(|file| scan_file(&file, &mut head, &mut text, &stop));
            Some((entry, found.transpose()?))
        }
    };
    let files = entries.by_ref().filter(|entry| entry.kind == Kind::File);
    in_order(files, 4096, control, worker, |(entry, found)| {
        let path = || path_text(entry.path().as_os_str().as_encoded_bytes()).into_owned();
        match found {
            Ok(secrets) => {
                scan.files += 1;
                scan.findings.extend(secrets.into_iter().map(|secret| Finding::of_secret(path(), secret)));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(_) => scan.unread.push(path()),
        }
        ControlFlow::Continue(())
    })?;
    scan.unread.append(&mut entries.tally.unreadable);
    Ok(scan)
}

/// `None` for a binary file.
fn scan_file(
    file: &File,
    head: &mut [u8],
    text: &mut Vec<u8>,
    stop: &CancellationToken,
) -> io::Result<Option<Vec<Secret>>> {
    let head = read_at(file, 0, head)?;
    let form = Form::of(head);
    match form {
        Form::Binary => return Ok(None),
        Form::Bytes { mark } if head.len() < HEAD => return Ok(Some(secrets::find(&head[mark..]))),
        _ => text.clear(),
    }
    let mut stream = form.stream(head, file);
    let (mut found, mut lines_before, mut start) = (Vec::new(), 0, 0);
    loop {
        let is_last = stream.by_ref().take(PIECE as u64).read_to_end(text)? < PIECE || stop.is_cancelled();
        let end = if is_last { text.len() } else { text.len() - MARGIN };
        let own = secrets::find(text).into_iter().filter(|secret| (start..end).contains(&secret.span.start));
        found.extend(own.map(|secret| Secret { line: lines_before + secret.line, ..secret }));
        if is_last {
            return Ok(Some(found));
        }
        lines_before += count_newlines(&text[..end - MARGIN]);
        text.drain(..end - MARGIN);
        start = MARGIN;
    }
}

/// The secrets that the staged change adds, whatever the work tree holds by now.
pub fn scan_staged(diff: &Diff<'_>, listing: &Listing) -> Result<Scan> {
    let mut scan = Scan::default();
    for change in diff.changes.iter().filter(|change| change.letter != b'D') {
        diff.repo.control().check()?;
        let path = diff.repo.shown(&change.path);
        if listing.excludes(path.as_bytes()) || !listing.includes(path.as_bytes()) {
            continue;
        }
        if diff.is_too_large(change) {
            scan.unread.push(format!("{path} (over {} MiB; scan it without `staged`)", LARGEST_TEXT >> 20));
            continue;
        }
        scan.files += 1;
        scan.findings.extend(
            diff.new_secrets(change).into_iter().map(|secret| Finding::of_secret(path.clone(), secret)),
        );
    }
    Ok(scan)
}
