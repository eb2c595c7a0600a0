//! `toolgate password`

use std::io::Write;
use std::process::ExitCode;

use super::Exit;
use super::options::Folders;
use crate::auth::password;

#[derive(clap::Args)]
pub struct Command {
    /// Take the new password from the first line of stdin [default: generate one and print it]
    #[arg(long)]
    stdin: bool,
    #[command(flatten)]
    folders: Folders,
}

impl Command {
    pub fn run(self) -> Exit {
        super::require_owner("sets the password")?;
        let store = self.folders.store()?;
        if self.stdin {
            let line = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
            password::set(&store, line.trim_start_matches('\u{feff}'))?;
        } else {
            writeln!(std::io::stdout(), "{}", password::reset(&store)?)?;
        }
        crate::warn(match password::Password::new(store).is_from_environment() {
            true => format!(
                "the password is stored, but a gateway started with {} uses that instead",
                password::VARIABLE
            ),
            false => "the new password is in force, and dashboards are signed out; clients keep their access"
                .to_owned(),
        });
        Ok(ExitCode::SUCCESS)
    }
}
