use crate::capability::Manner;
use crate::handler::{Outcome, Reply};
use crate::registry::apply_patch::{Args, Context, Header};
use crate::workspace::list::first_lines;

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let manner = Manner { dry_run: args.dry_run, permanent: args.permanent };
    let (applied, files) = context.edit().patch(context.delete(), &args.patch, manner)?;
    let body = first_lines(&files, context.call().body_budget().min(4000));
    Ok(Reply::new(
        Header {
            files: files.len(),
            note: applied.note().map(str::to_owned),
            dry_run: manner.dry_run.then_some(true),
            change_id: applied.id,
        },
        body,
    ))
}
