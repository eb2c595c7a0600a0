//! Drives the real executable.

mod access;
mod commands;
mod configuration;
mod files;
mod git;
mod layers;
mod limits;
mod load;
pub mod manifests;
mod onboarding;
mod policy;
mod protocol;
mod stored;
pub mod support;
mod upheaval;
mod upstreams;
