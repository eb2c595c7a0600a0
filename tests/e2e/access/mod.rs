//! Tokens, OAuth, signing in to upstreams, and the dashboard.

mod consent;
mod crashes;
mod dashboard;
mod fuzz;
mod login;
mod oauth;
mod scopes;
mod serving;
mod tokens;
mod web;
