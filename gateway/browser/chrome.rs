//! The user's own Chrome or Chromium, as a child of the gateway.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use headless_chrome::browser::{DEFAULT_ARGS, default_executable};
use headless_chrome::protocol::cdp::Browser::GetVersion;
use parking_lot::Mutex;
use rustix::process::geteuid;
use serde_json::json;
use tempfile::TempDir;

use super::devtools::DevTools;
use crate::config::expand_home;
use crate::error::About;
use crate::process::{Child, Inherit, Io, Launch, spawn};
use crate::store::{Store, scratch_in};
use crate::{Code, Result};

/// The browser speaks DevTools on descriptors 3 and 4, which are made of its stdin and stdout.
const ON_PIPES: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#;

const FLAGS: [&str; 12] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--disable-gpu",
    "--hide-scrollbars",
    "--mute-audio",
    "--disable-component-update",
    // The browser's own services resolve nothing, and a page's names are resolved by its proxy.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    // UDP would pass the proxy by.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    // Each context would start renderers that nothing uses: a spare one, and those of the address bar.
    "--disable-features=Translate,MediaRouter,OptimizationHints,HttpsUpgrades,SpareRendererForSitePerProcess,\
     WebUIOmniboxPopup,WebUIOmniboxAimPopup",
];

pub struct Chrome {
    pub program: PathBuf,
    pub devtools: DevTools,
    child: Mutex<Child>,
    log_head: Arc<Mutex<String>>,
    _profile: TempDir,
}

/// The browser that `setting` names, or else the first one on PATH.
pub fn find(setting: Option<&Path>) -> Result<PathBuf> {
    match setting {
        Some(setting) => which::which(expand_home(setting)).map_err(|_| {
            Code::Unavailable.error(format!(
                "`screenshot.browser` names {}, which is not a program. Correct it in gateway-flow.yaml.",
                setting.display()
            ))
        }),
        None => default_executable().map_err(|_| {
            Code::Unavailable.error(
                "Neither Chrome nor Chromium was found. Install one (`apt install chromium`, `dnf install chromium` \
                 or `brew install --cask google-chrome`), or set `screenshot.browser` in gateway-flow.yaml.",
            )
        }),
    }
}

impl Chrome {
    /// Returns before the browser is ready; commands wait in the pipe.
    pub fn start(program: PathBuf, store: &Store) -> Result<Self> {
        let profile = new_profile(&program, store)?;
        let mut profile_flag = OsString::from("--user-data-dir=");
        profile_flag.push(profile.path());
        let usual = DEFAULT_ARGS
            .iter()
            .filter(|flag| !flag.contains("-features=") && **flag != "--disable-popup-blocking");
        let launch = Launch::new("/bin/sh")
            .args(["-c", ON_PIPES])
            .arg(&program)
            .args(usual.chain(&FLAGS))
            // Chrome refuses to start its sandbox as root.
            .args(geteuid().is_root().then_some("--no-sandbox"))
            .arg(profile_flag)
            .dir("/")
            .inherit(Inherit::Minimal)
            .streams(Io::Pipe, Io::Pipe, Io::Pipe);
        let mut child = spawn(&launch)?;
        let (Some(input), Some(output), Some(log)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three streams are piped")
        };
        let log_head = Arc::new(Mutex::new(String::new()));
        let words = log_head.clone();
        // The pipe's end is reported only after the log's, so that a failure can quote it.
        let log = std::thread::spawn(move || {
            for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
                let mut words = words.lock();
                if words.len() < 2000 {
                    *words += &format!("{}\n", String::from_utf8_lossy(&line));
                }
            }
        });
        let devtools = DevTools::new(input, output, move || drop(log.join()));
        Ok(Self { program, devtools, child: Mutex::new(child), log_head, _profile: profile })
    }

    /// Such as `Chrome/140.0.7339.80`.
    pub async fn version(&self) -> Result<String> {
        Ok(self.devtools.send::<GetVersion>(None, json!({})).result().await?.product)
    }

    /// The start of what the browser wrote to stderr.
    pub fn log(&self) -> String {
        self.log_head.lock().clone()
    }

    /// Blocks until all its processes are gone.
    pub fn stop(&self) {
        let mut child = self.child.lock();
        child.stop();
        child.wait();
    }
}

/// The profile folder is removed afterwards, when nothing writes to it any more.
impl Drop for Chrome {
    fn drop(&mut self) {
        self.stop();
    }
}

/// In the state folder, where no command can plant files.
fn new_profile(program: &Path, store: &Store) -> Result<TempDir> {
    // A snap cannot see hidden folders, and has a temporary folder to itself.
    let folder = if program.starts_with("/snap") { std::env::temp_dir() } else { store.folder("browser")? };
    scratch_in(&folder).about(folder.display())
}
