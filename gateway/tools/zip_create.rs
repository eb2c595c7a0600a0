use crate::capability::Manner;
use crate::handler::Outcome;
use crate::registry::zip_create::{Args, Context, Header};
use crate::workspace::{Listing, Reach};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let manner = Manner { dry_run: args.dry_run, permanent: args.permanent };
    let mut listing =
        Listing::new(context.read().locate(&args.source)?)?.with_globs(&args.include, &args.exclude)?;
    listing.reach = if args.include_git { Reach::WithGit } else { Reach::Usual };
    let name = listing.start.absolute().file_name().unwrap_or("archive".as_ref()).display();
    let beside = listing.start.project().root.join(format!("_zip_temp/{name}.zip")).display().to_string();
    let destination = context.read().locate(&args.destination.unwrap_or(beside))?;
    let (applied, packed, size) = context.edit().zip(&listing, &destination, args.overwrite, manner)?;
    let history =
        packed.has_history.then_some("Its git history has whatever was committed, denied files too.");
    let header = Header {
        path: destination.to_string(),
        files: packed.files,
        source_bytes: packed.bytes as usize,
        bytes: (!manner.dry_run).then_some(size as usize),
        skipped: packed.tally.skipped(),
        note: applied
            .note()
            .into_iter()
            .chain(history)
            .map(str::to_owned)
            .reduce(|all, next| all + " " + &next),
        dry_run: manner.dry_run.then_some(true),
        change_id: applied.id,
    };
    Ok(header.into())
}
