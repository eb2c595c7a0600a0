//! The folders and files that the sandbox treats specially.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::process::environment::holds_secret;
use crate::settings::Settings;
use crate::workspace::real_path;

/// In the tables below, a path starts at the home folder or at one of these variables, given with its default.
const BASES: [(&str, &str); 13] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_DATA_HOME", ".local/share"),
    ("CARGO_HOME", ".cargo"),
    ("GNUPGHOME", ".gnupg"),
    ("DOCKER_CONFIG", ".docker"),
    ("GRADLE_USER_HOME", ".gradle"),
    ("npm_config_cache", ".npm"),
    ("PIP_CACHE_DIR", "$XDG_CACHE_HOME/pip"),
    ("GOCACHE", "$XDG_CACHE_HOME/go-build"),
    ("GOPATH", "go"),
    ("GOMODCACHE", "$GOPATH/pkg/mod"),
    ("CCACHE_DIR", "$XDG_CACHE_HOME/ccache"),
];

const CREDENTIALS: &str = ".ssh $GNUPGHOME .password-store .netrc .git-credentials .git-credential-cache \
    $XDG_CONFIG_HOME/git/credentials $XDG_CONFIG_HOME/gh $XDG_CONFIG_HOME/hub $XDG_CONFIG_HOME/glab-cli \
    .aws .azure $XDG_CONFIG_HOME/gcloud .boto .s3cfg .oci .kube $XDG_CONFIG_HOME/doctl .fly .vault-token \
    .terraform.d/credentials.tfrc.json .pulumi/credentials.json $XDG_CONFIG_HOME/rclone $XDG_CONFIG_HOME/sops \
    $XDG_CONFIG_HOME/op $DOCKER_CONFIG/config.json $XDG_CONFIG_HOME/containers/auth.json \
    $CARGO_HOME/credentials $CARGO_HOME/credentials.toml .pypirc $XDG_CONFIG_HOME/pypoetry/auth.toml \
    .gem/credentials $XDG_CONFIG_HOME/composer/auth.json .m2/settings-security.xml .pgpass .my.cnf \
    $XDG_CACHE_HOME/huggingface/token $XDG_DATA_HOME/keyrings $XDG_DATA_HOME/kwalletd \
    .mozilla $XDG_CONFIG_HOME/google-chrome $XDG_CONFIG_HOME/chromium .bash_history .zsh_history \
    .claude.json .claude/.credentials.json .codex/auth.json .codex/config.toml .cursor/mcp.json \
    .gemini/settings.json .gemini/oauth_creds.json .codeium/windsurf/mcp_config.json $XDG_CONFIG_HOME/Claude \
    $XDG_CONFIG_HOME/Code/User/mcp.json $XDG_CONFIG_HOME/zed/settings.json $XDG_CONFIG_HOME/github-copilot";

/// Settings that builds need. They are withheld only if they hold a login.
const MIXED: &str = ".npmrc .yarnrc .yarnrc.yml .bunfig.toml $XDG_CONFIG_HOME/pnpm/rc .pip/pip.conf \
    $XDG_CONFIG_HOME/pip/pip.conf $XDG_CONFIG_HOME/uv/uv.toml .condarc .m2/settings.xml \
    $GRADLE_USER_HOME/gradle.properties .bundle/config";

/// A program, and where it keeps downloads. A name that starts with `.package` is a lock file.
const CACHES: [(&str, &str); 14] = [
    (
        "cargo",
        "$CARGO_HOME/registry $CARGO_HOME/git $CARGO_HOME/.package-cache $CARGO_HOME/.package-cache-mutate",
    ),
    ("npm", "$npm_config_cache/_cacache $XDG_CACHE_HOME/toolgate/npm $XDG_CACHE_HOME/node-gyp"),
    ("pnpm", "$XDG_DATA_HOME/pnpm/store $XDG_CACHE_HOME/pnpm"),
    ("yarn", "$XDG_CACHE_HOME/yarn .yarn/berry/cache .yarn/berry/metadata .yarn/berry/index"),
    ("corepack", "$XDG_CACHE_HOME/node/corepack"),
    ("bun", ".bun/install/cache"),
    ("deno", "$XDG_CACHE_HOME/deno"),
    ("python3", "$PIP_CACHE_DIR"),
    ("uv", "$XDG_CACHE_HOME/toolgate/uv"),
    ("poetry", "$XDG_CACHE_HOME/pypoetry/cache $XDG_CACHE_HOME/pypoetry/artifacts"),
    ("go", "$GOCACHE $GOMODCACHE $GOPATH/pkg/sumdb"),
    ("mvn", ".m2/repository"),
    ("gradle", "$GRADLE_USER_HOME/caches $GRADLE_USER_HOME/native $GRADLE_USER_HOME/daemon"),
    ("ccache", "$CCACHE_DIR"),
];

/// These caches also hold the programs that `npx` and `uvx` run outside the sandbox, such as upstream
/// servers. So commands get others.
const OWN_CACHES: [(&str, &str); 2] =
    [("npm_config_cache", "$XDG_CACHE_HOME/toolgate/npm"), ("UV_CACHE_DIR", "$XDG_CACHE_HOME/toolgate/uv")];

const RUNTIME_SOCKETS: &str =
    "bus systemd gnupg keyring gcr ssh-agent.socket openssh_agent docker.sock podman";

pub fn home() -> PathBuf {
    static HOME: LazyLock<PathBuf> =
        LazyLock::new(|| real_path(&dirs::home_dir().unwrap_or_else(|| "/".into())));
    HOME.clone()
}

fn variable(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name).or_else(|| std::env::var_os(name.to_ascii_uppercase()))?;
    std::env::split_paths(&value).next().filter(|path| path.is_absolute())
}

/// With `is_moved`, a variable that is set replaces its default.
fn expand(entry: &str, is_moved: bool) -> PathBuf {
    let Some(entry) = entry.strip_prefix('$') else { return home().join(entry) };
    let (name, rest) = entry.split_once('/').unwrap_or((entry, ""));
    let (_, default) = BASES.iter().find(|(base, _)| *base == name).expect("the tables use known bases");
    let base = variable(name).filter(|_| is_moved).unwrap_or_else(|| expand(default, is_moved));
    base.join(rest).components().collect()
}

/// Each entry where its variable puts it, and where it would be by default.
fn everywhere(table: &str) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = table
        .split_ascii_whitespace()
        .flat_map(|entry| [expand(entry, true), expand(entry, false)])
        .collect();
    paths.dedup();
    paths
}

fn existing(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> impl Iterator<Item = PathBuf> {
    paths.into_iter().filter(|path| path.as_ref().exists()).map(|path| real_path(path.as_ref()))
}

pub fn small_text(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|file| file.is_file() && file.len() <= 1 << 20)?;
    Some(String::from_utf8_lossy(&std::fs::read(file).ok()?).into_owned())
}

pub fn credentials() -> impl Iterator<Item = PathBuf> {
    static STORES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let named = ["KUBECONFIG", "AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "NETRC"];
        everywhere(CREDENTIALS).into_iter().chain(named.into_iter().filter_map(variable)).collect()
    });
    // People silence a history file by linking it to /dev/null.
    existing(STORES.iter()).filter(|path| !path.starts_with("/dev"))
}

/// Each file of settings that holds a login, with a text that commands can see in its place. Some
/// tools refuse to start if they cannot read theirs.
pub fn settings_with_login() -> impl Iterator<Item = (PathBuf, String)> {
    static SETTINGS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| everywhere(MIXED));
    SETTINGS.iter().filter_map(|file| {
        let text = small_text(file).filter(|text| holds_secret(text))?;
        // Only npm's format is sure to keep each setting on one line.
        let is_harmless = |line: &&str| {
            let name = line.trim_start_matches('\u{feff}').split('=').next().unwrap_or_default().trim();
            let is_login = name.starts_with(['/', '_', '#', ';']) || ["key", "otp"].contains(&name);
            line.contains('=') && !is_login && !holds_secret(line)
        };
        let stand_in = match file.file_name()?.to_str()? {
            ".npmrc" | "rc" => text.lines().filter(is_harmless).map(|line| format!("{line}\n")).collect(),
            "settings.xml" => "<settings/>\n".into(),
            _ => String::new(),
        };
        Some((real_path(file), stand_in))
    })
}

/// The gateway's state and configuration, as folders and as files. They need not exist.
pub fn gateway(settings: &Settings) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let locations = &settings.locations;
    let config = real_path(&locations.config_dir);
    let holds_project = settings.projects.iter().any(|project| project.root.starts_with(&config));
    let mut folders = vec![real_path(&locations.state_dir)];
    folders.extend((!holds_project).then_some(config));
    let is_elsewhere = |path: &PathBuf, folders: &[PathBuf]| !folders.iter().any(|own| path.starts_with(own));
    folders.extend(Some(real_path(&locations.tools_dir())).filter(|tools| is_elsewhere(tools, &folders)));
    let manifests = settings.manifests.iter().map(|source| PathBuf::from(&source.file));
    let files = [locations.flow_file.clone(), locations.servers_file()].into_iter().chain(manifests);
    let files = files.map(|file| real_path(&file)).filter(|file| is_elsewhere(file, &folders)).collect();
    (folders, files)
}

pub fn temporary() -> impl Iterator<Item = PathBuf> {
    ["/tmp".into(), "/var/tmp".into(), "/dev/shm".into(), std::env::temp_dir()].into_iter()
}

/// Those that exist, and those of the programs that are installed.
pub fn caches() -> impl Iterator<Item = PathBuf> {
    static PATHS: LazyLock<Vec<(PathBuf, bool)>> = LazyLock::new(|| {
        let of_program = |(program, entries): (&str, &'static str)| {
            let is_installed = which::which(program).is_ok();
            entries.split(' ').map(move |entry| (expand(entry, true), is_installed))
        };
        CACHES.into_iter().flat_map(of_program).collect()
    });
    PATHS.iter().filter(|(path, is_installed)| *is_installed || path.exists()).map(|(path, _)| path.clone())
}

pub fn is_lock_file(cache: &Path) -> bool {
    cache.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".package"))
}

/// Each variable that moves a cache, with its value.
pub fn own_caches() -> impl Iterator<Item = (&'static str, PathBuf)> {
    OWN_CACHES.into_iter().map(|(name, entry)| (name, expand(entry, true)))
}

/// The link through which the sandbox's npm cache shares the user's downloads, and its target.
pub fn npm_link() -> [PathBuf; 2] {
    ["$XDG_CACHE_HOME/toolgate/npm/_cacache", "$npm_config_cache/_cacache"].map(|entry| expand(entry, true))
}

/// Sockets through which a command could use the owner's keys, or run a program outside the sandbox.
pub fn agent_sockets() -> impl Iterator<Item = PathBuf> {
    let user = rustix::process::getuid().as_raw();
    let runtime = variable("XDG_RUNTIME_DIR").unwrap_or_else(|| format!("/run/user/{user}").into());
    let tmux = variable("TMUX_TMPDIR").unwrap_or_else(|| "/tmp".into()).join(format!("tmux-{user}"));
    let system = [
        "/run/docker.sock",
        "/run/podman",
        "/run/dbus",
        "/run/systemd/private",
        "/run/screen",
        "/tmp/.X11-unix",
    ];
    let sockets = RUNTIME_SOCKETS.split(' ').map(move |name| runtime.join(name));
    existing(sockets.chain(system.map(PathBuf::from)).chain([tmux]).chain(variable("SSH_AUTH_SOCK")))
}
