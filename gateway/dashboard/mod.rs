//! The owner's pages: the dashboard, and consent to a client's sign-in.
//!
//! A session is a secret that the page keeps and sends in a header. A cookie would also go to every
//! other port on this machine, and so to any server that an agent starts.

mod actions;
mod consent;
mod diff;
mod html;
mod views;

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use hyper::header::HeaderMap;
use hyper::{Method, StatusCode};

use self::actions::Action;
use self::html::{plain, redirect};
use self::views::View;
use crate::auth::limits::Tickets;
use crate::auth::oauth::{AUTHORIZE_PATH, Authority, Form};
use crate::auth::password::{Edition, Password};
use crate::auth::{Authenticator, blocking, credentials};
use crate::catalog::Gateway;
use crate::net::body::{self, Request, Response};
use crate::{Code, Result};

pub const PATH: &str = "/dashboard";
const SESSION_SCHEME: &str = "owner";
const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);

pub struct Dashboard {
    pub password: Arc<Password>,
    gateway: Arc<Gateway>,
    authority: Arc<Authority>,
    authenticator: Arc<Authenticator>,
    sessions: Tickets<Edition>,
    consent: consent::Forms,
}

pub struct Page(Route);

enum Route {
    Home,
    Shell,
    Asset { kind: &'static str, text: &'static str },
    Consent,
    SignIn,
    SignOut,
    View(View),
    Diff,
    Action(Action),
}

impl Page {
    pub fn at(path: &str, method: &Method) -> Option<Self> {
        let asset = |kind, text| Route::Asset { kind, text };
        let route = match (method, path.strip_prefix(PATH)) {
            (&Method::GET | &Method::POST, None) if path == AUTHORIZE_PATH => Route::Consent,
            (&Method::GET, None) if path == "/" => Route::Home,
            (&Method::GET, Some("" | "/")) => Route::Shell,
            (&Method::GET, Some("/app.js")) => {
                asset("text/javascript; charset=utf-8", include_str!("assets/app.js"))
            }
            (&Method::GET, Some("/style.css")) => {
                asset("text/css; charset=utf-8", include_str!("assets/style.css"))
            }
            (&Method::GET, Some("/icon.svg")) => asset("image/svg+xml", include_str!("assets/icon.svg")),
            (&Method::GET, Some("/diff")) => Route::Diff,
            (&Method::GET, Some(rest)) => Route::View(View::named(rest.strip_prefix('/')?)?),
            (&Method::POST, Some("/sign-in")) => Route::SignIn,
            (&Method::POST, Some("/sign-out")) => Route::SignOut,
            (&Method::POST, Some(rest)) => Route::Action(Action::named(rest.strip_prefix('/')?)?),
            _ => return None,
        };
        Some(Self(route))
    }
}

#[derive(Template)]
#[template(path = "shell.html", config = "gateway/dashboard/askama.toml")]
struct Shell<'a> {
    root: &'a str,
}

impl Dashboard {
    pub fn new(
        gateway: Arc<Gateway>,
        authority: Arc<Authority>,
        authenticator: Arc<Authenticator>,
    ) -> Arc<Self> {
        let password = Arc::new(Password::new(gateway.services.store.clone()));
        let (sessions, consent) = (Tickets::new(SESSION_LIFETIME), consent::Forms::new());
        Arc::new(Self { password, gateway, authority, authenticator, sessions, consent })
    }

    pub async fn serve(self: &Arc<Self>, page: Page, request: Request) -> Response {
        let root = self.authority.issuer.prefix();
        html::secured(match page.0 {
            Route::Home => redirect(&format!("{root}{PATH}")),
            Route::Shell => html::page(StatusCode::OK, &Shell { root }),
            Route::Asset { kind, text } => body::full(StatusCode::OK, kind, text),
            Route::Consent => self.consent(request).await,
            Route::SignIn => self.sign_in(request).await,
            Route::SignOut => {
                self.sessions.withdraw(session(request.headers()));
                body::empty(StatusCode::NO_CONTENT)
            }
            Route::View(view) => self.as_owner(request, move |this, query| view.render(this, query)).await,
            Route::Diff => self.as_owner(request, views::diff).await,
            Route::Action(action) => {
                let response =
                    self.as_owner(request, move |this, query| action.perform(&this.gateway, query)).await;
                self.authenticator.catch_up().await;
                response
            }
        })
    }

    async fn sign_in(&self, request: Request) -> Response {
        let is_public = self.authority.issuer.is_public_request(request.headers());
        let Some(form) = Form::read(request.into_body()).await else { return html::unreadable_form() };
        match self.password.check(form.get("password").unwrap_or_default(), is_public).await {
            Ok(edition) => plain(StatusCode::OK, self.sessions.issue(edition)),
            Err(refusal) => html::refused(&refusal, plain(StatusCode::OK, refusal.to_string())),
        }
    }

    /// Runs `work` off the async thread, if the request has a session that today's password opened.
    async fn as_owner(
        self: &Arc<Self>,
        request: Request,
        work: impl FnOnce(&Self, &Form) -> Result<Response> + Send + 'static,
    ) -> Response {
        let signed_out = || plain(StatusCode::UNAUTHORIZED, "Sign in with the owner's password.".to_owned());
        let Some(edition) = self.sessions.get(session(request.headers())) else { return signed_out() };
        let (this, query) = (self.clone(), Form::parse(request.uri().query().unwrap_or_default().as_bytes()));
        let outcome = blocking(move || {
            if this.password.edition()? == edition { work(&this, &query) } else { Ok(signed_out()) }
        });
        outcome.await.unwrap_or_else(|error| {
            let status = match error.code {
                Code::NotFound => StatusCode::NOT_FOUND,
                Code::Storage | Code::Io | Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
                _ => StatusCode::CONFLICT,
            };
            plain(status, error.message)
        })
    }
}

fn session(headers: &HeaderMap) -> &str {
    credentials(headers, SESSION_SCHEME).unwrap_or_default()
}
