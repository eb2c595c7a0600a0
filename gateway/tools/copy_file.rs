use crate::capability::Manner;
use crate::handler::{Outcome, Reply};
use crate::registry::copy_file::{Args, Context, Header};
use crate::workspace::list::first_lines;

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let manner = Manner { dry_run: args.dry_run, permanent: args.permanent };
    let (applied, left_out) =
        context.edit().copy(&args.source, &args.destination, args.recursive, args.overwrite, manner)?;
    let header = Header {
        created: applied.entries,
        skipped: (!left_out.is_empty()).then_some(left_out.len()),
        note: applied.note().map(str::to_owned),
        dry_run: manner.dry_run.then_some(true),
        change_id: applied.id,
    };
    Ok(Reply::new(header, first_lines(&left_out, 1000)))
}
