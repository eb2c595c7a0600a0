//! Zip archives. Small files are compressed on all cores, and large ones stream through.

use std::fs::{File, Metadata};
use std::io::{self, BufWriter, Cursor, Read, Seek, Write};
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::parallel::in_order;
use super::rules::KEY_HEAD;
use super::text::read_at;
use super::{Confined, Entry, Kind, Listing, Tally};
use crate::control::Control;
use crate::error::About;
use crate::{Code, Result};

const LARGEST_IN_MEMORY: u64 = 2 << 20;
const RESULTS_AHEAD: usize = 16;
/// From here on, a file could pass 4 GiB once it is deflated.
const NEEDS_ZIP64: u64 = 0xf000_0000;

#[derive(Default)]
pub struct Packed {
    pub files: usize,
    pub bytes: u64,
    pub tally: Tally,
    /// Whether some of a `.git` folder is among the files.
    pub has_history: bool,
}

enum Item {
    /// An archive of this one file.
    Compressed(Vec<u8>),
    Large(File),
    Folder,
    Link(String),
    Withheld,
}

/// Writes the entries of `listing` to `out`, but never `destination`. Without `out`, it only counts.
pub fn pack(
    listing: &Listing,
    destination: &Confined,
    out: Option<&File>,
    control: &Control,
) -> Result<Packed> {
    if !listing.is_folder() {
        listing.start.open()?;
    }
    let mut writer = out.map(|file| ZipWriter::new(BufWriter::with_capacity(1 << 18, file)));
    let (mut packed, mut failure, root) = (Packed::default(), None, &listing.start.project().root);
    let mut entries = listing.entries();
    let wanted = entries
        .by_ref()
        .filter(|entry| entry.kind != Kind::Special && root.join(entry.path()) != destination.absolute());
    let worker = |_| |entry: Entry| Some((prepare(listing, &entry, out.is_some()), entry));
    let consume = |(prepared, entry): (Result<(String, Metadata, Item)>, Entry)| {
        let added = prepared.and_then(|(name, metadata, item)| {
            match item {
                Item::Withheld => packed.tally.withheld += 1,
                Item::Folder => {}
                _ => (packed.files, packed.bytes) = (packed.files + 1, packed.bytes + metadata.len()),
            }
            packed.has_history |= entry.path().iter().rev().skip(1).any(|part| part == ".git");
            writer
                .as_mut()
                .map_or(Ok(()), |writer| add(writer, name, &metadata, item, control).about(entry.text()))
        });
        failure = added.err();
        if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    in_order(wanted, RESULTS_AHEAD, control, worker, consume)?;
    failure.map_or(Ok(()), Err)?;
    if let Some(names) = entries.tally.unreadable() {
        return Err(Code::Denied.error(format!(
            "Part of `{}` is {names}. Check its permissions, or exclude it.",
            listing.start
        )));
    }
    writer.map(|writer| writer.finish().about(destination)?.flush().about(destination)).transpose()?;
    Ok(Packed { tally: Tally { withheld: packed.tally.withheld, ..entries.tally }, ..packed })
}

fn prepare(listing: &Listing, entry: &Entry, compresses: bool) -> Result<(String, Metadata, Item)> {
    let (project, subject) = (listing.start.project(), entry.text());
    let name = if listing.is_folder() {
        listing.below(entry).as_os_str()
    } else {
        entry.path().file_name().unwrap_or_default()
    };
    let not_utf8 = || {
        Code::InvalidArgument
            .error(format!("`{subject}` has a name or target that is not UTF-8. Rename or exclude it."))
    };
    let name = name.to_str().ok_or_else(not_utf8)?.to_owned();
    let path = project.root.join(entry.path());
    let metadata = super::confined::entry_metadata(&path).about(&subject)?;
    let item = match entry.kind {
        Kind::Folder => Item::Folder,
        Kind::Link => Item::Link(path.read_link().about(&subject)?.to_str().ok_or_else(not_utf8)?.to_owned()),
        _ if project.rules.denies(entry.path()) && !is_reference(entry) => Item::Withheld,
        _ => {
            let mut file = listing.open(entry).about(&subject)?;
            if project
                .rules
                .denies_content(entry.path(), read_at(&file, 0, &mut [0; KEY_HEAD]).about(&subject)?)
            {
                Item::Withheld
            } else if compresses && metadata.len() <= LARGEST_IN_MEMORY {
                Item::Compressed(compress(&name, &metadata, &mut file).about(&subject)?)
            } else {
                Item::Large(file)
            }
        }
    };
    Ok((name, metadata, item))
}

/// A branch may be named like a denied file.
fn is_reference(entry: &Entry) -> bool {
    entry.path().iter().skip_while(|part| *part != ".git").any(|part| part == "refs")
}

fn compress(name: &str, metadata: &Metadata, file: &mut File) -> io::Result<Vec<u8>> {
    let (mut writer, mut content) = (ZipWriter::new(Cursor::new(Vec::new())), Vec::new());
    file.read_to_end(&mut content)?;
    writer.start_file(name, options(metadata))?;
    writer.write_all(&content)?;
    Ok(writer.finish()?.into_inner())
}

fn add(
    writer: &mut ZipWriter<impl Write + Seek>,
    name: String,
    metadata: &Metadata,
    item: Item,
    control: &Control,
) -> io::Result<()> {
    match item {
        Item::Compressed(archive) => writer.merge_archive(ZipArchive::new(Cursor::new(archive))?)?,
        Item::Large(file) => {
            writer.start_file(name, options(metadata))?;
            let mut file = io::BufReader::with_capacity(1 << 18, file);
            while control.check().is_ok() && io::copy(&mut file.by_ref().take(16 << 20), writer)? > 0 {}
        }
        Item::Folder => writer.add_directory(name, options(metadata))?,
        Item::Link(target) => writer.add_symlink(name, target, options(metadata))?,
        Item::Withheld => {}
    }
    Ok(())
}

fn options(metadata: &Metadata) -> SimpleFileOptions {
    let local = |time: jiff::Timestamp| {
        let time = jiff::tz::TimeZone::system().to_datetime(time);
        let [month, day, hour, minute, second] =
            [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|part| part as u8);
        zip::DateTime::from_date_and_time(time.year() as u16, month, day, hour, minute, second).ok()
    };
    let modified = metadata.modified().ok().and_then(|time| local(time.try_into().ok()?));
    let options = SimpleFileOptions::default().unix_permissions(metadata.permissions().mode());
    options.last_modified_time(modified.unwrap_or_default()).large_file(metadata.len() >= NEEDS_ZIP64)
}
