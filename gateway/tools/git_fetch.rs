use crate::handler::{Outcome, Reply, given};
use crate::registry::git_fetch::{Args, Context, Header};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let (fetched, warning) = context.network().fetch(&args.path, given(&args.remote), args.prune)?;
    let header = Header { remote: fetched.remote, updated: fetched.updates.len(), warning };
    Ok(Reply::new(header, context.call().window(0, 50).excerpt(&fetched.updates)))
}
