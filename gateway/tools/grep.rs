use crate::handler::{Outcome, Reply};
use crate::registry::grep::{Args, Context, Header};
use crate::workspace::search::{Pattern, Search};
use crate::workspace::{Listing, Reach};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let Args { query, regex, case_sensitive, whole_word, multiline, offset, limit, .. } = args;
    let mut listing =
        Listing::new(context.read().locate(&args.path)?)?.with_globs(&args.include, &args.exclude)?;
    listing.reach = if args.include_ignored { Reach::WithIgnored } else { Reach::Usual };
    let search = Search {
        listing,
        pattern: Pattern { query, is_regex: regex, case_sensitive, whole_word, multiline },
        context_lines: args.context_lines,
        files_only: args.files_only,
        offset,
        limit,
        budget: context.call().body_budget(),
    };
    let page = context.read().search(&search)?;
    let found_nothing = page.returned == 0 && offset == 0;
    let hint = match found_nothing && search.pattern.looks_like_regex() {
        true => Some("The query was read as plain text. It looks like a regex: set `regex` to true."),
        false => page.is_cut.then_some("The last match is cut. Read its file for the rest."),
    };
    let (files, start) = (page.tally.files, &search.listing.start);
    let searched = || match context.call().assumes_project() {
        true => format!("{files} files in `{start}` of the project `{}`", start.project().id),
        false => format!("{files} files in `{start}`"),
    };
    let header = Header {
        offset,
        limit,
        returned: page.returned,
        next_offset: page.has_more.then_some(offset + page.returned),
        has_more: page.has_more,
        searched: found_nothing.then(searched),
        skipped: if found_nothing { page.tally.skipped() } else { page.tally.unreadable() },
        hint: hint.map(str::to_owned),
    };
    Ok(Reply::new(header, page.body))
}
