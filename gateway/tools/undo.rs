use crate::capability::Manner;
use crate::handler::{Outcome, Reply, given};
use crate::registry::undo::{Args, Context, Header};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    const PAGE: usize = 20;
    let Some(id) = given(&args.change_id) else {
        let changes = context.edit().recent_changes(args.offset, PAGE + 1)?;
        let body: String = changes.iter().take(PAGE).map(|change| format!("{change}\n")).collect();
        let next_offset = (changes.len() > PAGE).then_some(args.offset + PAGE);
        return Ok(Reply::new(
            Header { returned: Some(changes.len().min(PAGE)), next_offset, ..Header::default() },
            body,
        ));
    };
    let manner = Manner { dry_run: args.dry_run, permanent: args.permanent };
    let applied = context.edit().undo(context.delete(), id, manner)?;
    let header = Header {
        undid: Some(id.to_owned()),
        note: applied.note().map(str::to_owned),
        dry_run: manner.dry_run.then_some(true),
        change_id: applied.id,
        ..Header::default()
    };
    Ok(Reply::new(header, applied.summary))
}
