use crate::capability::Manner;
use crate::handler::{Outcome, Reply};
use crate::registry::delete_file::{Args, Context, Header};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let manner = Manner { dry_run: args.dry_run, permanent: args.permanent };
    let applied = context.delete().delete(&args.path, args.recursive, manner)?;
    let body = if manner.dry_run { applied.summary.clone() } else { String::new() };
    Ok(Reply::new(
        Header {
            deleted: applied.entries,
            note: applied.note().map(str::to_owned),
            dry_run: manner.dry_run.then_some(true),
            change_id: applied.id,
        },
        body,
    ))
}
