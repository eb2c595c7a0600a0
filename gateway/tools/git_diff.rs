use crate::git::Compared;
use crate::git::page::Detail;
use crate::handler::{Outcome, Reply, given};
use crate::registry::git_diff::{Args, Context, Header, Mode};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let names_file = context.read().locate(&args.path)?.metadata().is_ok_and(|entry| entry.is_file());
    let is_chosen = names_file || !args.files.is_empty();
    let repo = context.read().git(&args.path)?;
    let (files, base) = (&args.files[..], given(&args.base));
    let diff = repo.diff(Compared { files, staged: args.staged, base, with_untracked: is_chosen })?;
    let detail = Detail::asked(args.stat_only, is_chosen);
    let view = diff.view(&[], detail, context.call().window(args.offset, usize::MAX))?;
    let (additions, deletions) = diff.totals();
    let header = Header {
        mode: if view.is_patch { Mode::Patch } else { Mode::Summary },
        files_changed: diff.changes.len(),
        additions,
        deletions,
        untracked: Some(diff.untracked).filter(|count| *count > 0),
        withheld: Some(view.withheld).filter(|count| *count > 0),
        next_offset: view.page.next_offset,
        has_more: view.page.next_offset.is_some(),
        hint: view.hint.map(String::from),
    };
    Ok(Reply::new(header, view.page.body))
}
