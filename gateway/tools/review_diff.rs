use crate::git::Compared;
use crate::handler::{Outcome, Reply, given};
use crate::registry::review_diff::{Args, Context, FocusItem, Header};
use crate::review::{Focus, review};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let focus = args.focus.iter().map(|group| match group {
        FocusItem::Conflicts => Focus::Conflicts,
        FocusItem::Secrets => Focus::Secrets,
        FocusItem::Debug => Focus::Debug,
        FocusItem::Tests => Focus::Tests,
        FocusItem::Files => Focus::Files,
        FocusItem::Dependencies => Focus::Dependencies,
    });
    let repo = context.read().git(&args.path)?;
    let base = Some(given(&args.base).unwrap_or("HEAD"));
    let diff = repo.diff(Compared { files: &[], staged: args.staged, base, with_untracked: true })?;
    let findings = review(&diff, &focus.collect::<Vec<_>>())?;
    let page = context.call().window(args.offset, args.limit).page(findings.iter().map(ToString::to_string));
    let header = Header {
        findings: findings.len(),
        files_changed: diff.changes.len(),
        next_offset: page.next_offset,
        has_more: page.next_offset.is_some(),
    };
    Ok(Reply::new(header, page.body))
}
