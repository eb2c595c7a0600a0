//! Multi round-trip requests. When a call has a question for a stateless client, the call is parked
//! and the client gets `input_required`. Its retry brings the answer, and carries the same call on.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::Pending;
use crate::protocol::client::{Client, Line, Outcome};
use crate::protocol::members::{Members, Object, canonical, quote};
use crate::protocol::message::{INTERNAL_ERROR, INVALID_PARAMS, RpcError};
use crate::store::random_hex;

/// Tells the gateway's `requestState` from an upstream's.
const STATE_PREFIX: &str = "toolgate-round:";
const MOST_PARKED: usize = 1024;

pub(super) type Work = Pin<Box<dyn Future<Output = Outcome> + Send>>;

/// By `requestState`, which is random and good for one retry.
#[derive(Default)]
pub(super) struct Parked(Mutex<HashMap<String, (Call, AbortOnDropHandle<()>)>>);

struct Call {
    request: u128,
    client: Arc<Client>,
    work: Work,
}

impl Parked {
    pub fn clear(&self) {
        let calls = std::mem::take(&mut *self.0.lock());
        calls.values().for_each(|(call, _)| call.client.cancel.cancel());
    }
}

pub(super) fn is_ours(state: &str) -> bool {
    state.starts_with(STATE_PREFIX)
}

/// Who asks for what, so that a state serves no other request.
pub(super) fn fingerprint(pending: &Pending, subject: &str, arguments: &str) -> u128 {
    let parts = [&pending.exchange.caller.id, &pending.method, subject, &canonical(arguments)];
    xxhash_rust::xxh3::xxh3_128(parts.join("\0").as_bytes())
}

pub(super) async fn begin(pending: &Pending, request: u128, client: Arc<Client>, work: Work) -> Outcome {
    drive(pending, Call { request, client, work }).await
}

pub(super) async fn resume(pending: &Pending, state: &str, request: u128, line: Line) -> Outcome {
    let responses = pending.params.input_responses.as_ref().map_or("{}", |json| json.get());
    let responses = Members::of(responses)
        .filter(|responses| responses.iter().all(|(_, json)| json.starts_with('{')))
        .ok_or_else(|| RpcError::new(INVALID_PARAMS, "`inputResponses` must be an object of results."))?;
    let parked = {
        let mut parked = pending.server.parked.0.lock();
        parked.get(state).is_some_and(|(call, _)| call.request == request).then(|| parked.remove(state))
    };
    let Some((call, _)) = parked.flatten() else {
        let problem =
            "This `requestState` is used, expired or another request's. Send the request without it.";
        return Err(RpcError::new(INVALID_PARAMS, problem));
    };
    let client = call.client.clone();
    *client.line.lock() = line;
    if let Some(questions) = &client.questions {
        for (id, json) in responses.iter() {
            questions.answer(&client.caller, client.session.as_deref(), id, Ok(json.to_owned()));
        }
    }
    // The call still listens to the first round's token.
    let on_cancel = client.cancel.clone().drop_guard();
    let outcome = pending.cancel.run_until_cancelled(drive(pending, call)).await;
    let outcome = outcome.ok_or_else(|| RpcError::new(INTERNAL_ERROR, "The request was cancelled."))?;
    on_cancel.disarm();
    outcome
}

/// Runs the call until it ends or has questions.
async fn drive(pending: &Pending, mut call: Call) -> Outcome {
    let Some(questions) = call.client.questions.clone() else { return call.work.await };
    let asked = async {
        loop {
            let unanswered = questions.unanswered();
            if !unanswered.is_empty() {
                return unanswered.finish();
            }
            questions.news.notified().await;
        }
    };
    let requests = tokio::select! {
        biased;
        outcome = &mut call.work => return outcome,
        requests = asked => requests,
    };
    let state = park(pending, call)?;
    let result = Object::default().with("resultType", r#""input_required""#);
    Ok(result.with("inputRequests", &requests).with("requestState", &quote(&state)).finish())
}

fn park(pending: &Pending, call: Call) -> Result<String, RpcError> {
    let patience = Duration::from_secs(pending.server.gateway.limits().approval_seconds);
    let (state, parked) = (format!("{STATE_PREFIX}{}", random_hex(16)), &pending.server.parked);
    *call.client.line.lock() = Line::default();
    let mut calls = parked.0.lock();
    if calls.len() >= MOST_PARKED {
        call.client.cancel.cancel();
        return Err(RpcError::new(INTERNAL_ERROR, format!("{MOST_PARKED} calls wait for answers already.")));
    }
    let (expiring, parked) = (state.clone(), parked.clone());
    let expiry = tokio::spawn(async move {
        tokio::time::sleep(patience).await;
        let expired = parked.0.lock().remove(&expiring);
        expired.iter().for_each(|(call, _)| call.client.cancel.cancel());
    });
    calls.insert(state.clone(), (call, AbortOnDropHandle::new(expiry)));
    Ok(state)
}
