//! Carries messages between clients and the protocol server.

pub mod http;
pub mod stdio;

use tokio::signal::unix::{SignalKind, signal};

use crate::protocol::message::{self, Message};
use crate::protocol::revision::Params;
use crate::server::{Exchange, Pending, Server};

/// How long cancelled calls get to answer and be logged, when the gateway stops.
const SHUTDOWN_TIME: std::time::Duration = std::time::Duration::from_secs(3);

/// What becomes of one message.
enum Accepted {
    Nothing,
    Refused(String),
    Pending(Box<Pending>),
}

/// `exchange` describes the message, once its method and parameters are known.
fn accept(
    server: &std::sync::Arc<Server>,
    message: Message,
    exchange: impl FnOnce(&str, &Params) -> Exchange,
) -> Accepted {
    let request = match message {
        Message::Request(request) => request,
        Message::Response { id, outcome } => {
            if let Some(id) = id {
                let outcome = outcome.map(|result| result.get().to_owned());
                server.accept_response(&exchange("", &Params::default()), &id, outcome);
            }
            return Accepted::Nothing;
        }
        Message::Invalid { id, error } => return Accepted::Refused(message::failure(id.as_deref(), &error)),
    };
    match (Params::of(&request), &request.id) {
        (Ok(params), _) => {
            let exchange = exchange(&request.method, &params);
            server
                .accept(request, params, exchange)
                .map_or(Accepted::Nothing, |pending| Accepted::Pending(pending.into()))
        }
        (Err(error), Some(id)) => Accepted::Refused(message::failure(Some(id), &error)),
        (Err(_), None) => Accepted::Nothing,
    }
}

impl Accepted {
    /// A cancelled request gets no response.
    async fn response(self) -> Option<String> {
        match self {
            Self::Nothing => None,
            Self::Refused(response) => Some(response),
            Self::Pending(mut pending) => {
                let outcome = pending.answer().await;
                (!pending.is_withdrawn()).then(|| message::response(pending.id.get(), outcome.as_ref()))
            }
        }
    }
}

async fn batch_response(batch: Vec<Accepted>) -> Option<String> {
    let responses = futures_util::future::join_all(batch.into_iter().map(Accepted::response)).await;
    let responses: Vec<String> = responses.into_iter().flatten().collect();
    (!responses.is_empty()).then(|| format!("[{}]", responses.join(",")))
}

/// Completes at SIGINT, SIGTERM or SIGHUP, from this call on.
pub fn termination() -> std::io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate, mut hangup) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
