//! The OAuth 2.1 authorization server. Its consent page is part of the dashboard.

mod authorization;
mod clients;
mod document;
mod endpoints;
mod form;
mod issuer;
mod redirect;

use std::sync::Arc;
use std::time::Duration;

pub use authorization::{Authorization, Rejection};
pub use endpoints::Endpoint;
pub use form::Form;
pub use issuer::{Issuer, PublicUrl, host};

use super::limits::{Rate, Tickets};
use crate::store::Store;

pub const AUTHORIZE_PATH: &str = "/authorize";
/// The cause holds paths, which are not for strangers.
const STORAGE_FAULT: &str = "The gateway cannot use its state folder. Its terminal says why.";
const CODE_LIFETIME: Duration = Duration::from_secs(300);
const REGISTRATIONS: u32 = 30;
const REGISTRATION_INTERVAL: Duration = Duration::from_secs(10);

pub struct Authority {
    pub issuer: Issuer,
    store: Arc<Store>,
    codes: Tickets<Arc<authorization::Code>>,
    registrations: Rate,
    documents: document::Documents,
}

impl Authority {
    pub fn new(store: Arc<Store>, issuer: Issuer) -> Self {
        let rate = || Rate::new(REGISTRATIONS, REGISTRATION_INTERVAL);
        Self {
            issuer,
            store,
            codes: Tickets::new(CODE_LIFETIME),
            registrations: rate(),
            documents: document::Documents::new(rate()),
        }
    }
}
