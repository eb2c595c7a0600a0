use crate::capability::Manner;
use crate::handler::Outcome;
use crate::registry::create_directory::{Args, Context, Header};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let manner = Manner { dry_run: args.dry_run, permanent: false };
    let applied = context.edit().make_folder(&args.path, manner)?;
    Ok(Header {
        note: applied.note().map(str::to_owned),
        dry_run: manner.dry_run.then_some(true),
        change_id: applied.id,
    }
    .into())
}
