//! The page on which the owner allows a client in.
//!
//! Anyone can register a client and open it, so the names of projects and upstreams appear only in a
//! second step, after the password.

use std::sync::OnceLock;
use std::time::Duration;

use askama::Template;
use hyper::{Method, StatusCode};
use subtle::ConstantTimeEq;
use toolgate_manifest::Profile;

use super::Dashboard;
use super::html::{self, redirect};
use crate::auth::challenge_of;
use crate::auth::limits::Tickets;
use crate::auth::oauth::{Authorization, Form, Rejection};
use crate::auth::password::Edition;
use crate::caller::Scope;
use crate::net::address::is_loopback_http;
use crate::net::body::{Request, Response};
use crate::store::random_hex;

const CHOOSING_TIME: Duration = Duration::from_secs(600);

pub(super) struct Forms {
    key: OnceLock<String>,
    /// Each stands in for the password in the second step of the form with this seal.
    tickets: Tickets<(String, Edition)>,
}

#[derive(Template)]
#[template(path = "consent.html", config = "gateway/dashboard/askama.toml")]
struct Consent<'a> {
    root: &'a str,
    request: &'a Authorization,
    seal: &'a str,
    /// Those that the server's own allows, and the one selected.
    profiles: Vec<Profile>,
    profile: Profile,
    projects: Vec<Choice>,
    upstreams: Vec<Choice>,
    ticket: Option<String>,
    problem: Option<String>,
}

struct Choice {
    name: String,
    is_chosen: bool,
}

#[derive(Template)]
#[template(path = "rejected.html", config = "gateway/dashboard/askama.toml")]
struct Rejected<'a> {
    root: &'a str,
    rejection: Rejection,
}

impl Forms {
    pub fn new() -> Self {
        Self { key: OnceLock::new(), tickets: Tickets::new(CHOOSING_TIME) }
    }

    /// Ties a posted form to the request that the owner was shown, with nothing kept for strangers to fill up.
    fn seal(&self, query: &str, request: &Authorization) -> String {
        let shown = challenge_of(&format!("{query} {} {}", request.redirect, request.client.name));
        challenge_of(&format!("{}{shown}", self.key.get_or_init(|| random_hex(32))))
    }
}

impl Dashboard {
    pub(super) async fn consent(&self, request: Request) -> Response {
        let (parts, incoming) = request.into_parts();
        let (issuer, query) = (&self.authority.issuer, parts.uri.query().unwrap_or_default());
        let request = match self
            .authority
            .authorization(&Form::parse(query.as_bytes()), issuer.url(&parts.headers))
            .await
        {
            Ok(request) => request,
            // To any other site the owner goes by a link, or this page would be an open redirect.
            Err(Rejection { report: Some(url), .. }) if is_loopback_http(&url) => {
                return redirect(url.as_str());
            }
            Err(rejection) => {
                return html::page(StatusCode::BAD_REQUEST, &Rejected { root: issuer.prefix(), rejection });
            }
        };
        let seal = self.consent.seal(query, &request);
        let page = self.consent_page(&request, &seal);
        if parts.method == Method::GET {
            return html::page(StatusCode::OK, &page);
        }
        match Form::read(incoming).await {
            Some(form) => self.decide(page, &form, issuer.is_public_request(&parts.headers)).await,
            None => html::unreadable_form(),
        }
    }

    fn consent_page<'a>(&'a self, request: &'a Authorization, seal: &'a str) -> Consent<'a> {
        let settings = self.gateway.catalog().settings.clone();
        let choice = |name: &String| Choice { name: name.clone(), is_chosen: true };
        Consent {
            root: self.authority.issuer.prefix(),
            request,
            seal,
            profiles: Profile::ALL.into_iter().filter(|profile| *profile <= settings.flow.profile).collect(),
            profile: settings.flow.profile,
            projects: settings.projects.iter().map(|project| choice(&project.id)).collect(),
            upstreams: settings.servers.iter().map(|server| choice(&server.name)).collect(),
            ticket: None,
            problem: None,
        }
    }

    async fn decide(&self, mut page: Consent<'_>, form: &Form, is_public: bool) -> Response {
        const STALE: &str = "This form has expired. Check the details, and try again.";
        if !bool::from(form.get("seal").unwrap_or_default().as_bytes().ct_eq(page.seal.as_bytes())) {
            return page.again(StatusCode::FORBIDDEN, STALE);
        }
        if form.get("decision") == Some("deny") {
            return redirect(page.request.deny().as_str());
        }
        match form.get("profile").map_or(Ok(page.profile), str::parse) {
            Ok(profile) if page.profiles.contains(&profile) => page.profile = profile,
            _ => return page.again(StatusCode::BAD_REQUEST, "Choose one of these profiles."),
        }
        let mut scope = Scope { profile: Some(page.profile), ..Scope::default() };
        if let Some(ticket) = form.get("ticket") {
            let expected = self.password.edition().map(|edition| (page.seal.to_owned(), edition));
            if !expected.is_ok_and(|expected| self.consent.tickets.get(ticket) == Some(expected)) {
                return page.again(StatusCode::FORBIDDEN, STALE);
            }
            let projects = choose(&mut page.projects, form, "project");
            scope.upstreams = Some(choose(&mut page.upstreams, form, "upstream"));
            if scope.projects.insert(projects).is_empty() && scope.upstreams == Some(Vec::new()) {
                page.ticket = Some(ticket.to_owned());
                return page
                    .again(StatusCode::BAD_REQUEST, "Choose something for the client to use, or deny it.");
            }
            self.consent.tickets.withdraw(ticket);
        } else {
            match self.password.check(form.get("password").unwrap_or_default(), is_public).await {
                Ok(edition) if form.get("decision") == Some("choose") => {
                    page.ticket = Some(self.consent.tickets.issue((page.seal.to_owned(), edition)));
                    return html::page(StatusCode::OK, &page);
                }
                Ok(_) => {}
                Err(refusal) => {
                    return html::refused(&refusal, page.again(StatusCode::OK, &refusal.to_string()));
                }
            }
        }
        redirect(self.authority.allow(page.request, scope).as_str())
    }
}

impl Consent<'_> {
    fn again(self, status: StatusCode, problem: &str) -> Response {
        html::page(status, &Self { problem: Some(problem.to_owned()), ..self })
    }
}

/// Marks the choices that the form ticks, and returns their names.
fn choose(choices: &mut [Choice], form: &Form, field: &str) -> Vec<String> {
    for choice in choices.iter_mut() {
        choice.is_chosen = form.all(field).any(|name| name == choice.name);
    }
    choices.iter().filter(|choice| choice.is_chosen).map(|choice| choice.name.clone()).collect()
}
