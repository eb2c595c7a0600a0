use crate::git::History;
use crate::git::page::Detail;
use crate::handler::{Outcome, Reply, given};
use crate::registry::git_log::{Args, Context, Header, Mode};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let repo = context.read().git(&args.path)?;
    let (page, header) =
        match repo.history(given(&args.revision), &args.files, args.offset, args.limit + 1)? {
            History::Commits(lines) => {
                let mut page = context.call().window(0, args.limit).page(lines);
                page.next_offset = page.next_offset.map(|next| args.offset + next);
                let header = Header { returned: Some(page.returned), ..Header::default() };
                (page, header)
            }
            History::One { id, description, diff } => {
                let preface: Vec<&str> = description.lines().chain([""]).collect();
                let detail = Detail::asked(false, !args.files.is_empty());
                let view = diff.view(&preface, detail, context.call().window(args.offset, usize::MAX))?;
                let mode = Some(if view.is_patch { Mode::Patch } else { Mode::Summary });
                (
                    view.page,
                    Header { commit: Some(id), mode, hint: view.hint.map(String::from), ..Header::default() },
                )
            }
        };
    let header = Header { next_offset: page.next_offset, has_more: page.next_offset.is_some(), ..header };
    Ok(Reply::new(header, page.body))
}
