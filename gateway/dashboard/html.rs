//! Responses for a browser.

use askama::Template;
use hyper::StatusCode;
use hyper::header::{self, HeaderValue};

use crate::auth::password::Refusal;
use crate::net::body::{self, Response};

/// No `form-action`: browsers apply it to the redirect after consent, which leads to the client.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; frame-ancestors 'none'";

pub(super) fn page(status: StatusCode, template: &impl Template) -> Response {
    // Agents and clients write much of the text, and could reverse or hide part of what the owner judges.
    match template.render() {
        Ok(html) => body::full(status, "text/html; charset=utf-8", crate::printable(&html)),
        Err(error) => plain(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
    }
}

pub(super) fn plain(status: StatusCode, text: String) -> Response {
    body::full(status, "text/plain; charset=utf-8", text)
}

pub(super) fn unreadable_form() -> Response {
    plain(StatusCode::BAD_REQUEST, "The form is too large, or did not arrive whole.".to_owned())
}

/// 303, so that the browser does not post the password again to where it leads.
pub(super) fn redirect(location: &str) -> Response {
    let mut response = body::empty(StatusCode::SEE_OTHER);
    response
        .headers_mut()
        .extend(HeaderValue::from_str(location).ok().map(|value| (header::LOCATION, value)));
    response
}

/// Gives `response` the status of a refused password.
pub(super) fn refused(refusal: &Refusal, mut response: Response) -> Response {
    *response.status_mut() = match refusal {
        Refusal::Wrong => StatusCode::FORBIDDEN,
        Refusal::Failed => StatusCode::INTERNAL_SERVER_ERROR,
        Refusal::Wait(seconds) => {
            response.headers_mut().insert(header::RETRY_AFTER, (*seconds).into());
            StatusCode::TOO_MANY_REQUESTS
        }
    };
    response
}

pub(super) fn secured(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
        // Under `no-referrer`, a form's own posts would come with `Origin: null`.
        (header::REFERRER_POLICY, "same-origin"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
