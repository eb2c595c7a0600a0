//! Where the configuration and the state are.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

#[derive(Clone, Debug)]
pub struct Locations {
    pub config_dir: PathBuf,
    pub state_dir: PathBuf,
    pub flow_file: PathBuf,
}

impl Locations {
    /// What is not given lies in the platform's user folders. All paths come out absolute.
    pub fn new(
        config_dir: Option<PathBuf>,
        state_dir: Option<PathBuf>,
        flow_file: Option<PathBuf>,
    ) -> anyhow::Result<Self> {
        let choose = |given: Option<PathBuf>, platform: Option<PathBuf>, flag: &str| {
            let folder = given.or(platform.map(|folder| folder.join("toolgate")));
            anyhow::Ok(std::path::absolute(
                folder.with_context(|| format!("there is no home folder; pass {flag}"))?,
            )?)
        };
        let config_dir = choose(config_dir, dirs::config_dir(), "--config-dir")?;
        let state_dir = choose(
            state_dir,
            dirs::state_dir().or_else(|| Some(dirs::data_dir()?.join("state"))),
            "--state-dir",
        )?;
        if let Some(file) = &flow_file {
            ensure!(file.exists(), "MCP_GATEWAY_FLOW_CONFIG names {}, which does not exist", file.display());
        }
        let flow_file =
            std::path::absolute(flow_file.unwrap_or_else(|| config_dir.join("gateway-flow.yaml")))?;
        let misnamed = flow_file.with_extension("yml");
        ensure!(
            flow_file.exists() || !misnamed.exists(),
            "{} is not read; rename it to gateway-flow.yaml",
            misnamed.display()
        );
        Ok(Self { config_dir, state_dir, flow_file })
    }

    pub fn servers_file(&self) -> PathBuf {
        self.config_dir.join("mcp-servers.toml")
    }

    /// The folder of the user's own manifests.
    pub fn tools_dir(&self) -> PathBuf {
        self.config_dir.join("tools")
    }
}

/// Replaces a leading `~` with the home folder.
pub fn expand_home(path: &Path) -> PathBuf {
    let expanded = path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    expanded.unwrap_or_else(|| path.to_owned())
}
