use crate::git::{PushRequest, Pushed};
use crate::handler::{Outcome, Reply, given};
use crate::registry::git_push::{Args, Context, Header};

pub fn run(context: Context, args: Args) -> Outcome<Header> {
    let (remote, branch) = (given(&args.remote), given(&args.branch));
    let request = PushRequest { remote, branch, set_upstream: args.set_upstream, is_dry: args.dry_run };
    let (Pushed { remote, branch, commit, commits, secrets, text }, warning) =
        context.publish().push(&args.path, &request)?;
    let header = Header { pushed: !args.dry_run, remote, branch, commit, commits, secrets, warning };
    Ok(Reply::new(header, context.call().window(0, 300).excerpt(&text.lines().collect::<Vec<_>>())))
}
