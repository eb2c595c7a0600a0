//! Passes one client's request to a server, and translates between the protocol's generations.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::connection::{Connection, Failure, Reply, Request};
use super::{Mount, Upstream};
use crate::control::Running;
use crate::protocol::Client;
use crate::protocol::members::{Members, Object, quote};
use crate::protocol::message::{INTERNAL_ERROR, RpcError};
use crate::store::random_hex;
use crate::{Code, Error};

const MOST_ROUNDS: usize = 100;
/// Before a retry for which the server asked nothing.
const ROUND_PAUSE: Duration = Duration::from_millis(250);

pub struct Forward<'a> {
    pub method: &'static str,
    /// Without `_meta`, and under the server's own names.
    pub params: Object,
    /// The name or URI among the parameters.
    pub subject: Option<&'a str>,
    /// Arguments that the tool wants mirrored in HTTP headers.
    pub mirrored: Vec<(String, String)>,
    pub client: &'a Arc<Client>,
    /// Whether all rounds of the request have to happen inside this call, as after an approval.
    pub is_indivisible: bool,
}

impl<'a> Forward<'a> {
    pub fn new(
        method: &'static str,
        params: Object,
        subject: Option<&'a str>,
        client: &'a Arc<Client>,
    ) -> Self {
        Self { method, params, subject, mirrored: Vec::new(), client, is_indivisible: false }
    }
}

pub enum Refusal {
    /// The server's own error.
    Rpc(RpcError),
    Gateway(Error),
}

impl From<Refusal> for RpcError {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Rpc(error) => error,
            Refusal::Gateway(error) => error.into(),
        }
    }
}

impl Mount {
    /// The server's result, byte for byte.
    pub async fn forward(&self, forward: Forward<'_>) -> Result<String, Refusal> {
        let limit = self.upstream.surroundings.settings.read().flow.limits.concurrent_calls;
        let Some(_running) = Running::admit(&self.upstream.running_calls, limit) else {
            let problem = format!("{limit} calls to `{}` are running. Try again shortly.", self.server.name);
            return Err(Refusal::Gateway(Code::Busy.error(problem)));
        };
        let client = forward.client;
        let passes_rounds = client.is_modern && !forward.is_indivisible;
        let mut continuation = if passes_rounds { client.continuation.clone() } else { Vec::new() };
        for _ in 0..MOST_ROUNDS {
            let result =
                self.round(&forward, &continuation).await.map_err(|failure| self.explain(failure))?;
            let may_ask = !passes_rounds && result.contains("input_required");
            let asking = may_ask.then(|| Members::of(&result)).flatten();
            let Some(asking) = asking.filter(|result| result.get("resultType") == Some("input_required"))
            else {
                return Ok(result);
            };
            continuation = Box::pin(gather_input(client, &asking)).await.map_err(Refusal::Rpc)?;
        }
        Err(Refusal::Rpc(RpcError::new(
            INTERNAL_ERROR,
            format!("The server asked for input {MOST_ROUNDS} times."),
        )))
    }

    async fn round(&self, forward: &Forward<'_>, continuation: &[(&str, String)]) -> Reply {
        let Forward { method, subject, client, .. } = *forward;
        let mut may_resend = true;
        loop {
            let connection = match self.upstream.ready_connection() {
                Some(connection) => connection,
                None => {
                    let connection =
                        client.cancel.run_until_cancelled(Box::pin(self.upstream.connection())).await;
                    connection.ok_or(Failure::Cancelled)?.map_err(Failure::NotSent)?
                }
            };
            let mut params = forward.params.clone();
            let mut _turn = None;
            if connection.is_modern() {
                continuation.iter().for_each(|(key, json)| params.add(key, json));
            } else {
                if client.log_level().is_some() {
                    Box::pin(self.upstream.lower_log_level(&connection, client)).await;
                }
                if connection.askers.is_known(subject) {
                    _turn = Box::pin(connection.askers.take_turn()).await;
                }
            }
            if client.cancel.is_cancelled() {
                return Err(Failure::Cancelled);
            }
            let request =
                Request { method, params, subject, mirrored: &forward.mirrored, client: Some(client) };
            let reply = connection.request(request, self.server.tool_time).await;
            match &reply {
                Ok(_) | Err(Failure::Rpc(_)) => connection.has_served.store(true, Ordering::Relaxed),
                Err(Failure::Timeout(_)) => self.upstream.suspect(&connection),
                Err(Failure::NotSent(_)) if std::mem::take(&mut may_resend) => continue,
                Err(_) => {}
            }
            return reply;
        }
    }

    fn explain(&self, failure: Failure) -> Refusal {
        let name = &self.server.name;
        let next_step = match &failure {
            Failure::Rpc(error) => return Refusal::Rpc(error.clone()),
            Failure::Cancelled => return Refusal::Gateway(Code::Cancelled.error("The call was cancelled.")),
            Failure::TooLarge(_) => {
                let problem = format!("The call to `{name}` ran, but {failure}. Ask for less.");
                return Refusal::Gateway(Code::TooLarge.error(problem));
            }
            Failure::NotSent(_) | Failure::Status(300..500, _) => "The call was not made. Try again later.",
            Failure::Timeout(_) => {
                "The call may have run, and was not repeated. The owner can raise `tool_timeout_sec`."
            }
            _ => "The call may have run, and was not repeated. Check its effect before you call again.",
        };
        Refusal::Gateway(self.upstream.unavailable(&failure.to_string(), next_step))
    }
}

impl Upstream {
    /// A legacy server has one level for all clients, so it gets the lowest, and the gateway filters.
    async fn lower_log_level(&self, connection: &Arc<Connection>, client: &Client) {
        let Some(wanted) = client.log_level() else { return };
        if connection.log_level.lock().is_none_or(|level| wanted < level) && self.offer().can("logging") {
            *connection.log_level.lock() = Some(wanted);
            let request = Request::new("logging/setLevel", Object::default().with("level", &wanted.json()));
            let _ = connection.request(request, self.startup_time()).await;
        }
    }
}

/// Asks the client for what an `input_required` result wants, and returns the members for the retry.
async fn gather_input(
    client: &Client,
    result: &Members<'_>,
) -> Result<Vec<(&'static str, String)>, RpcError> {
    let mut responses = Object::default();
    for (key, request) in result.object("inputRequests").unwrap_or_default().iter() {
        let request = Members::of(request).unwrap_or_default();
        let mut params = request.object("params").unwrap_or_default();
        // Before 2026-07-28, a URL elicitation has an id.
        let id = quote(&random_hex(8));
        if !client.is_modern && params.get("mode") == Some("url") {
            params = params.with("elicitationId", &id);
        }
        let method: String = request.get("method").unwrap_or_default();
        responses.add(key, &client.ask(&method, &params.json()).await?);
    }
    let mut continuation =
        Vec::from_iter(result.raw("requestState").map(|state| ("requestState", state.to_owned())));
    match responses.is_empty() {
        true => tokio::time::sleep(ROUND_PAUSE).await,
        false => continuation.push(("inputResponses", responses.finish())),
    }
    Ok(continuation)
}
