//! The command line: one file for each command.

mod approvals;
mod call;
mod check;
mod completions;
mod connect;
mod doctor;
mod import;
mod log;
mod login;
mod options;
mod password;
mod schema;
mod serve;
mod stdio;
mod token;
mod tools;
mod undo;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

/// A local MCP gateway for coding agents: file, search, git, command and screenshot tools, and your
/// other MCP servers, behind one endpoint.
#[derive(Parser)]
#[command(
    name = "toolgate",
    version,
    defer = true,
    after_help = "Start with `toolgate serve` in a project's folder."
)]
enum Cli {
    /// Serve Streamable HTTP; the first line on stdout is the endpoint's URL
    Serve(serve::Command),
    /// Serve one client on stdin and stdout
    Stdio(stdio::Command),
    /// Show the catalog as an agent sees it
    Tools(tools::Command),
    /// Call one tool in the current folder
    Call(call::Command),
    /// Validate manifests and configuration
    Check(check::Command),
    /// Create, list and revoke bearer tokens
    Token(token::Command),
    /// Reset the owner's password
    Password(password::Command),
    /// Show what waits for the owner
    Approvals(approvals::List),
    /// Let a waiting call run
    Approve(approvals::Approve),
    /// Refuse a waiting call
    Deny(approvals::Deny),
    /// Show what agents did
    Log(log::Command),
    /// Take a change back, or list the recent ones
    Undo(undo::Command),
    /// Print or write a client's configuration
    Connect(connect::Command),
    /// Add another client's MCP servers to mcp-servers.toml
    Import(import::Command),
    /// Sign in to an upstream server
    Login(login::Command),
    /// Check the set-up, with a fix for each fault
    Doctor(doctor::Command),
    /// Print a shell's completion script
    Completions(completions::Command),
    /// Print a JSON Schema for editors
    Schema(schema::Command),
}

/// A command's exit code, or the error to print.
type Exit = anyhow::Result<ExitCode>;

pub fn main() -> ExitCode {
    let exit = match Cli::parse() {
        Cli::Serve(command) => command.run(),
        Cli::Stdio(command) => command.run(),
        Cli::Tools(command) => command.run(),
        Cli::Call(command) => command.run(),
        Cli::Check(command) => command.run(),
        Cli::Token(command) => command.run(),
        Cli::Password(command) => command.run(),
        Cli::Approvals(command) => command.run(),
        Cli::Approve(command) => command.run(),
        Cli::Deny(command) => command.run(),
        Cli::Log(command) => command.run(),
        Cli::Undo(command) => command.run(),
        Cli::Connect(command) => command.run(),
        Cli::Import(command) => command.run(),
        Cli::Login(command) => command.run(),
        Cli::Doctor(command) => command.run(),
        Cli::Completions(command) => command.run(),
        Cli::Schema(command) => command.run(),
    };
    exit.unwrap_or_else(|error| match error.downcast_ref::<std::io::Error>() {
        // As under `| head`.
        Some(error) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        _ => {
            crate::warn(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    })
}

fn exit_code(is_success: bool) -> ExitCode {
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// An agent could otherwise give itself more than its caller has.
fn require_owner(deed: &str) -> anyhow::Result<()> {
    anyhow::ensure!(
        !crate::process::is_under_gateway(),
        "only the owner {deed}, from a terminal of their own; the gateway started this command"
    );
    Ok(())
}
