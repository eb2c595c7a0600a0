//! `toolgate stdio`

use std::path::PathBuf;
use std::process::ExitCode;

use super::Exit;
use super::options::{GatewayFlags, with_gateway};
use crate::server::Server;
use crate::transport::stdio;

#[derive(clap::Args)]
pub struct Command {
    /// The projects' folders [default: the configured projects, or else the current folder]
    #[arg(value_name = "ROOT")]
    roots: Vec<PathBuf>,
    #[command(flatten)]
    flags: GatewayFlags,
}

impl Command {
    pub fn run(self) -> Exit {
        with_gateway(self.flags.options(self.roots)?, async |gateway| {
            tokio::spawn(gateway.clone().watch_configuration());
            stdio::serve(Server::new(gateway.clone())).await?;
            gateway.close_upstreams().await;
            Ok(ExitCode::SUCCESS)
        })
    }
}
