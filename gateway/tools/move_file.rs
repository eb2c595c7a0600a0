use crate::capability::Manner;
use crate::handler::Outcome;
use crate::registry::move_file::{Args, Context, Header};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let manner = Manner { dry_run: args.dry_run, permanent: args.permanent };
    let applied = context.edit().rename(&args.source, &args.destination, manner)?;
    Ok(Header {
        note: applied.note().map(str::to_owned),
        dry_run: manner.dry_run.then_some(true),
        change_id: applied.id,
    }
    .into())
}
