use crate::handler::{Outcome, Reply};
use crate::page::Page;
use crate::registry::list_directory_with_sizes::{Args, Context, Header, SortBy};
use crate::workspace::{Entry, Kind, Listing};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let listing = Listing::of_folder(context.read().locate(&args.path)?, Some(1), None)?;
    let size = |entry: &Entry| {
        listing.start.join(listing.below(entry)).and_then(|file| file.metadata()).map_or(0, |file| file.len())
    };
    let sized =
        listing.entries().map(|entry| ((entry.kind != Kind::Folder).then(|| size(&entry) as usize), entry));
    let mut entries: Vec<(Option<usize>, Entry)> = sized.collect();
    if args.sort_by == SortBy::Size {
        entries.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
    }
    let lines = entries.iter().map(|(size, entry)| match size {
        Some(size) => format!("{}\t{size}", entry.text()),
        None => entry.text().to_string(),
    });
    let Page { body, returned, next_offset } =
        context.call().window(args.offset, usize::MAX).uncut().page(lines);
    let sizes = || entries.iter().filter_map(|(size, _)| *size);
    let (files, bytes, has_more) = (sizes().count(), sizes().sum(), next_offset.is_some());
    let directories = entries.len() - files;
    Ok(Reply::new(Header { files, directories, bytes, returned, next_offset, has_more }, body))
}
