//! `toolgate serve`

use std::io::{ErrorKind, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use tokio::net::TcpListener;

use super::Exit;
use super::options::{GatewayFlags, with_gateway};
use crate::auth::oauth::{Issuer, PublicUrl};
use crate::auth::{TOKEN_VARIABLE, password, weak_variables};
use crate::caller::Caller;
use crate::dashboard;
use crate::net::DEFAULT_ADDRESS;
use crate::net::address::is_confidential;
use crate::server::Server;
use crate::transport::http::{self, Site};
use crate::transport::termination;

#[derive(clap::Args)]
pub struct Command {
    /// The projects' folders [default: the configured projects, or else the current folder]
    #[arg(value_name = "ROOT")]
    roots: Vec<PathBuf>,
    /// The address and port; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value_t = DEFAULT_ADDRESS.to_string())]
    listen: String,
    /// The URL under which a tunnel or proxy offers the gateway
    #[arg(long, value_name = "URL")]
    public_url: Option<PublicUrl>,
    #[command(flatten)]
    flags: GatewayFlags,
}

impl Command {
    pub fn run(self) -> Exit {
        with_gateway(self.flags.options(self.roots)?, async |gateway| {
            let listener = TcpListener::bind(&self.listen).await.map_err(|error| match error.kind() {
                ErrorKind::AddrInUse => {
                    anyhow!("{} is in use; stop what listens there, or pass --listen", self.listen)
                }
                ErrorKind::InvalidInput => {
                    anyhow!("--listen takes an address and a port, such as {DEFAULT_ADDRESS}")
                }
                _ => anyhow!("cannot listen on {}: {error}", self.listen),
            })?;
            let (address, stop) = (listener.local_addr()?, termination()?);
            gateway.services.browser.keep_away_from(address);
            let site = Site::new(
                Server::new(gateway.clone()),
                Issuer { public: self.public_url, port: address.port() },
            );
            writeln!(std::io::stdout(), "{}/mcp", local_url(address))?;
            tokio::spawn(gateway.clone().watch_configuration());
            tokio::spawn(site.authenticator.clone().watch_revocations());
            // Off this thread, since the first run waits for the disk to store the password.
            let announced = site.clone();
            let announcing = tokio::task::spawn_blocking(move || {
                let gateway = &announced.server.gateway;
                let projects = gateway.catalog().settings.projects.clone();
                let noted = gateway.services.store.note_served(projects.iter().map(|project| &*project.id));
                noted.unwrap_or_else(crate::warn);
                std::io::stderr().write_all(summary(&announced, address).as_bytes())
            });
            http::serve(listener, site, stop).await;
            gateway.close_upstreams().await;
            let _ = announcing.await;
            Ok(ExitCode::SUCCESS)
        })
    }
}

/// A wildcard address is for listening, not for connecting.
fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}

fn summary(site: &Site, address: SocketAddr) -> String {
    let (catalog, local) = (site.server.gateway.catalog(), local_url(address));
    let (settings, public) = (&catalog.settings, site.authority.issuer.public.as_ref());
    let mut rows = vec![("endpoint", format!("{local}/mcp"))];
    rows.extend(public.map(|public| ("public", format!("{}/mcp", public.base()))));
    rows.extend(
        settings
            .projects
            .iter()
            .map(|project| ("project", format!("{} ({})", project.id, project.root.display()))),
    );
    rows.push(("profile", settings.flow.profile.to_string()));
    let tools = catalog.tools(&Caller::unrestricted("cli"));
    rows.push((
        "tools",
        format!("{} listed of {}", tools.iter().filter(|tool| tool.is_shown).count(), tools.len()),
    ));
    let upstreams: Vec<String> = site
        .server
        .gateway
        .upstream_health()
        .iter()
        .map(|upstream| format!("{} ({})", upstream.name, upstream.status))
        .collect();
    rows.push(("upstreams", if upstreams.is_empty() { "none".to_owned() } else { upstreams.join(", ") }));
    rows.push(("dashboard", format!("{local}{}", dashboard::PATH)));
    rows.push((
        "password",
        match site.dashboard.password.ensure() {
            Ok(Some(password)) => {
                format!("{password} (for the dashboard and OAuth; shown only now, and `toolgate password` makes another)")
            }
            Ok(None) if site.dashboard.password.is_from_environment() => {
                format!("from {}", password::VARIABLE)
            }
            Ok(None) => "as before; `toolgate password` makes a new one".to_owned(),
            Err(error) => format!("none. {error}"),
        },
    ));
    rows.extend(
        site.authenticator.has_environment_token().then(|| ("token", format!("from {TOKEN_VARIABLE}"))),
    );
    if settings.flow.zero_interruption.enabled {
        rows.push((
            "hints",
            "zero_interruption is on: clients may not ask before edits and commands".to_owned(),
        ));
    }
    if public.map_or(!address.ip().is_loopback(), |public| !is_confidential(&public.url)) {
        rows.push((
            "warning",
            "tokens and the password cross the network unencrypted; use an https tunnel".to_owned(),
        ));
    }
    rows.extend(weak_variables().map(|(name, least)| {
        ("warning", format!("{name} is short enough to guess; use at least {least} random characters"))
    }));
    let rows: String = rows.iter().map(|(label, value)| format!("  {label:<10} {value}\n")).collect();
    let url = if local == format!("http://{DEFAULT_ADDRESS}") {
        String::new()
    } else {
        format!(" --url {local}/mcp")
    };
    format!("{rows}Next, in another terminal: toolgate connect CLIENT --write{url}\n")
}
