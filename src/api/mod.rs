//! Binds the method table to its handlers. Every call passes through [`serve`], which checks its scope.

mod admin;
mod asks;
mod browser;
mod call;
mod chat;
mod commands;
mod deletions;
mod devices;
mod failures;
mod files;
mod git;
mod import;
mod inspect;
mod lists;
mod log;
mod markdown;
mod push;
mod queue;
mod receipts;
pub mod saves;
mod sign_in;
mod ssh;
mod terminals;
mod transcript;
mod transfers;
mod worktrees;

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use serde::de::DeserializeOwned;

use crate::{
    events::{CommandId, Key},
    protocol::{
        Code, Failure, Reply, Request,
        channel::{Channel, Received},
        methods::*,
    },
    store::Cause,
};
pub use call::{Call, Caller};
use call::{Replies, Requests};
pub use {commands::MAX_COMMANDS, deletions::Deletions, log::Reader, receipts::Receipts};

/// Room for a whole attachment in base64, and for a prompt however JSON escapes it.
const MAX_REQUEST: usize = 16 << 20;

type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// The handler of a query or a change.
pub trait Answer: Method {
    fn answer(self, call: &Call) -> impl Future<Output = Result<Self::Output>> + Send;
}

/// The handler of a feed.
trait Feed: Method {
    fn feed(self, call: &Call, replies: Replies<'_, Self::Output>) -> impl Future<Output = Result> + Send;
}

/// The handler of a duplex.
trait Duplex: Method {
    type Input: DeserializeOwned + Send;

    fn converse(
        self,
        call: &Call,
        replies: Replies<'_, Self::Output>,
        requests: Requests<'_, Self::Input>,
    ) -> impl Future<Output = Result> + Send;
}

pub async fn serve(caller: Arc<Caller>, mut channel: Channel) {
    let served = AssertUnwindSafe(receive(&caller, &mut channel)).catch_unwind().await;
    let bug =
        |_| Err(Code::OutcomeUnknown.because("The host hit a bug in this call. Its log has the details."));
    if let Err(failure) = served.unwrap_or_else(bug) {
        let _ = channel.outbound.send(&Reply::<()>::Error(failure)).await;
    }
}

/// Serves a call where there is a log and no host.
pub async fn serve_log(reader: Reader, mut channel: Channel) {
    let closed = channel.closed();
    let serve = async {
        let Some(request) = request(&mut channel, |_| Ok(())).await? else { return Ok(()) };
        reader.answer(request, &mut channel).await
    };
    if let Err(failure) = tokio::select! { served = serve => served, () = closed => Ok(()) } {
        let _ = channel.outbound.send(&Reply::<()>::Error(failure)).await;
    }
}

/// `charge` is told the size so far.
async fn request(channel: &mut Channel, mut charge: impl FnMut(usize) -> Result) -> Result<Option<Request>> {
    let admit = |size: usize| {
        if size > MAX_REQUEST {
            return Err(Code::TooLarge.because(
                "The request is over the limit of 16 MiB. A prompt may be 1 MiB, and an attachment 10 MiB.",
            ));
        }
        charge(size)
    };
    match channel.inbound.receive(admit).await? {
        Some(Received::Message(json)) => serde_json::from_slice(&json)
            .map(Some)
            .map_err(|error| bad(format!("The request is malformed: {error}."))),
        Some(Received::Bytes(_)) => Err(bad("A channel begins with a request, not with bytes.")),
        None => Ok(None),
    }
}

fn parameters<M: Method>(request: &Request) -> Result<M> {
    let invalid = |error| bad(format!("The parameters of {} are wrong: {error:.300}.", M::NAME));
    serde_json::from_str(request.params.get()).map_err(|error| invalid(error.to_string()))
}

fn unknown(method: &str) -> Failure {
    Code::UnknownMethod.because(format!("This host has no method `{method:.100}`. It may need an upgrade."))
}

async fn receive(caller: &Arc<Caller>, channel: &mut Channel) -> Result {
    let mut held = caller.charge(0)?;
    let charge = |size: usize| caller.charge(size - held.num_permits()).map(|more| held.merge(more));
    let Some(request) = request(channel, charge).await? else { return Ok(()) };

    macro_rules! dispatch {
        (@handler Query) => { query };
        (@handler Change) => { change };
        (@handler Feed) => { feed };
        (@handler Duplex) => { duplex };
        ($($sort:ident $method:ident,)*) => {
            match request.method.as_str() {
                $($method::NAME => run::<$method>(caller, request, channel, dispatch!(@handler $sort)).boxed(),)*
                other => return Err(unknown(other)),
            }
        };
    }
    each_method!(dispatch).await
}

async fn query<M: Answer>(params: M, call: &Call, channel: &mut Channel) -> Result {
    Replies::on(&mut channel.outbound).send(&params.answer(call).await?).await
}

async fn change<M: Answer>(params: M, call: &Call, channel: &mut Channel) -> Result {
    let result = call.host.receipts.once(call.cause.command.unwrap_or_default(), params.answer(call)).await?;
    Replies::on(&mut channel.outbound).send(&result).await
}

async fn feed<M: Feed>(params: M, call: &Call, channel: &mut Channel) -> Result {
    params.feed(call, Replies::on(&mut channel.outbound)).await
}

async fn duplex<M: Duplex>(params: M, call: &Call, channel: &mut Channel) -> Result {
    params.converse(call, Replies::on(&mut channel.outbound), Requests::on(&mut channel.inbound)).await
}

async fn run<M: Method>(
    caller: &Arc<Caller>,
    request: Request,
    channel: &mut Channel,
    handler: impl AsyncFnOnce(M, &Call, &mut Channel) -> Result,
) -> Result {
    if let Some(scope) = M::SCOPE.filter(|scope| !caller.grant.scopes.contains(scope)) {
        let remedy = "An admin can add it with `daymark device grant`.";
        return Err(Code::Forbidden
            .because(format!("This device lacks the `{scope}` scope, which {} needs. {remedy}", M::NAME)));
    }
    let params: M = parameters(&request)?;
    let command = (M::SORT == Sort::Change).then(|| identify(&request)).transpose()?;
    let call = Call {
        caller: caller.clone(),
        cause: Cause { device: Some(caller.device), command, origin: None, relayed: caller.relayed },
    };
    drop(request);

    let closed = channel.closed();
    let expired = caller.expiry();
    if command.is_some() && caller.expiry().now_or_never().is_none() {
        let _running = (caller.changes.token(), caller.relayed.then(|| caller.host.uplink.changes.token()));
        return handler(params, &call, channel).await;
    }
    let mut closed = std::pin::pin!(closed);
    tokio::select! {
        biased;
        // Not another byte under a grant that has changed. The tunnel is about to close, and says why.
        _ = expired => closed.await,
        () = &mut closed => {}
        outcome = handler(params, &call, channel) => return outcome,
    }
    Ok(())
}

/// A change's id and the digest of its content, which spacing, order and nulls do not alter.
fn identify(request: &Request) -> Result<(CommandId, Key)> {
    let id = request.id.filter(|id| !id.0.is_nil());
    let id =
        id.ok_or_else(|| bad(format!("{} is a change, and needs a new UUID as its `id`.", request.method)))?;
    let mut params: serde_json::Map<_, _> = serde_json::from_str(request.params.get()).map_err(bad)?;
    params.retain(|_, value| !value.is_null());
    let mut params = serde_json::Value::Object(params);
    params.sort_all_objects();
    Ok((id, Key::digest(&[request.method.as_bytes(), params.to_string().as_bytes()])))
}

fn bad(why: impl ToString) -> Failure {
    Code::BadRequest.because(why)
}
