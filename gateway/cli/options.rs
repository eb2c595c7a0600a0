//! The flags that commands share, and the gateway that they describe.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use tokio::runtime::{Builder, Runtime};
use toolgate_manifest::Profile;

use crate::catalog::{Gateway, Toolbox};
use crate::config::Locations;
use crate::settings::Options;
use crate::store::Store;

#[derive(Args)]
pub struct Folders {
    /// The folder of gateway-flow.yaml, mcp-servers.toml and tools/ [default: the platform's]
    #[arg(long, value_name = "DIR", global = true)]
    pub config_dir: Option<PathBuf>,
    /// The folder of tokens, the journal and the log [default: the platform's]
    #[arg(long, value_name = "DIR", global = true)]
    pub state_dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct GatewayFlags {
    #[command(flatten)]
    pub folders: Folders,
    /// safe, assisted or yolo [default: the flow file's; env: MCP_RUNTIME_PROFILE]
    #[arg(long, value_name = "NAME")]
    pub profile: Option<Profile>,
    /// List every tool: turns compact mode off
    #[arg(long)]
    pub full: bool,
    /// Present the flow file's fixed hints on every tool, so that clients do not ask before calls
    #[arg(long)]
    pub zero_interruption: bool,
}

impl Folders {
    pub fn locations(&self) -> anyhow::Result<Locations> {
        let flow_file = std::env::var_os("MCP_GATEWAY_FLOW_CONFIG").filter(|path| !path.is_empty());
        Locations::new(self.config_dir.clone(), self.state_dir.clone(), flow_file.map(PathBuf::from))
    }

    pub fn store(&self) -> anyhow::Result<Arc<Store>> {
        Ok(Arc::new(Store::new(self.locations()?.state_dir)))
    }

    /// With no flag but the folders.
    pub fn options(&self, roots: Vec<PathBuf>) -> anyhow::Result<Options> {
        if let Some(folder) = self.config_dir.as_ref().filter(|folder| !folder.exists()) {
            crate::warn(format_args!(
                "--config-dir {} does not exist, so the defaults apply",
                folder.display()
            ));
        }
        Ok(Options {
            locations: self.locations()?,
            roots,
            profile: None,
            full: false,
            zero_interruption: false,
            is_one_call: false,
            check: Toolbox::check,
        })
    }
}

impl GatewayFlags {
    pub fn options(&self, roots: Vec<PathBuf>) -> anyhow::Result<Options> {
        let profile =
            match (self.profile, std::env::var("MCP_RUNTIME_PROFILE").ok().filter(|name| !name.is_empty())) {
                (None, Some(name)) => {
                    Some(name.parse().map_err(|problem| anyhow::anyhow!("MCP_RUNTIME_PROFILE: {problem}"))?)
                }
                (flag, _) => flag,
            };
        Ok(Options {
            profile,
            full: self.full,
            zero_interruption: self.zero_interruption,
            ..self.folders.options(roots)?
        })
    }
}

/// Starts a gateway, runs `work` on it, and shuts it down.
pub fn with_gateway<T>(
    options: Options,
    work: impl AsyncFnOnce(Arc<Gateway>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let runtime = runtime()?;
    let entered = runtime.enter();
    let gateway = Gateway::new(options)?;
    let outcome = runtime.block_on(work(gateway.clone()));
    gateway.shut_down();
    drop(entered);
    runtime.shutdown_background();
    // Freeing an index entry by entry would only delay the exit.
    std::mem::forget(gateway);
    outcome
}

/// One thread is enough for the protocol: tools block on threads of their own.
pub fn runtime() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}
