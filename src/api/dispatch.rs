//! Reads a request from a channel, checks its scope, and runs its handler.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;

use super::{
    Answer, Call, Caller, Duplex, Feed, Reader, Replies, Requests, Result, Services, bad,
    channel::Encoding,
    follow::Follower,
    parameters,
    parts::Parts,
    spool::{check_request_size, spooled_parameters},
    unknown,
};
use crate::{
    events::{CommandId, Digest},
    protocol::{
        Code, Reply, Request,
        link::channel::{Channel, Received},
        methods::*,
    },
    store::Cause,
};

/// Serves one call. Every call to a running host passes through here.
pub async fn serve(services: Arc<Services>, caller: Arc<Caller>, mut channel: Channel) {
    let served = AssertUnwindSafe(dispatch(&services, &caller, &mut channel)).catch_unwind().await;
    let bug =
        |_| Err(Code::OutcomeUnknown.because("The host hit a bug in this call. Its log has the details."));
    if let Err(failure) = served.unwrap_or_else(bug) {
        let _ = channel.outbound.send(&Reply::<()>::Error(failure)).await;
    }
}

/// Serves one call to a log that has no running host.
pub async fn serve_log(reader: Reader, mut channel: Channel) {
    let closed = channel.closed();
    let serve = async {
        let Some(request) = read_request(&mut channel, |_| Ok(())).await? else { return Ok(()) };
        reader.answer(request, &mut channel).await
    };
    if let Err(failure) = tokio::select! { served = serve => served, () = closed => Ok(()) } {
        let _ = channel.outbound.send(&Reply::<()>::Error(failure)).await;
    }
}

/// Reads the request that opens a channel. `reserve` is called with the size received so far, and may refuse
/// it.
async fn read_request(
    channel: &mut Channel,
    mut reserve: impl FnMut(usize) -> Result,
) -> Result<Option<Request>> {
    let admit = |size: usize| {
        check_request_size(size as u64)?;
        reserve(size)
    };
    match channel.inbound.receive(admit).await? {
        Some(Received::Message(json)) => serde_json::from_slice(&json)
            .map(Some)
            .map_err(|error| bad(format!("The request is malformed: {error}."))),
        Some(Received::Bytes(_)) => Err(bad("A channel begins with a request, not with bytes.")),
        None => Ok(None),
    }
}

async fn dispatch(services: &Services, caller: &Arc<Caller>, channel: &mut Channel) -> Result {
    let mut held = caller.reserve_bytes(0)?;
    let reserve = |size: usize| caller.reserve_bytes(size - held.num_permits()).map(|more| held.merge(more));
    let Some(request) = read_request(channel, reserve).await? else { return Ok(()) };

    macro_rules! dispatch {
        (@handler Query) => { query };
        (@handler Change) => { change };
        (@handler Feed) => { feed };
        (@handler Duplex) => { duplex };
        ($($sort:ident $method:ident,)*) => {
            match request.method.as_str() {
                $($method::NAME => in_own_frame(|| run::<$method>(services, caller, request, channel, dispatch!(@handler $sort)).boxed()),)*
                other => return Err(unknown(other)),
            }
        };
    }
    each_method!(dispatch).await
}

/// Keeps a method's future out of the caller's stack frame. An unoptimised build gives each arm of a match
/// stack space of its own, which for all methods together is more than a thread has.
fn in_own_frame<T>(make: impl FnOnce() -> T) -> T {
    make()
}

async fn query<M: Answer<S>, S: 'static>(
    params: M,
    call: &Call,
    services: &Services,
    channel: &mut Channel,
    mut encoding: Encoding,
) -> Result
where
    Services: AsRef<S>,
{
    loop {
        let began = std::time::Instant::now();
        let answer = params.clone().answer(call, services.as_ref()).await;
        let took = began.elapsed();
        let Encoding::Deltas(follower) = &mut encoding else {
            let result = answer?;
            Replies::encoded(&mut channel.outbound, &mut encoding).send(&result).await?;
            return encoding.finish();
        };
        // A failure is a result like any other here: a file that is gone may be back at the next run.
        follower.send(&mut channel.outbound, answer.map_or_else(Reply::Error, Reply::Ok)).await?;
        let Some(pause) = follower.every else { return Ok(()) };
        // A slow query, as in a huge repository, gets a third of the time at most.
        tokio::time::sleep(pause.max(2 * took)).await;
    }
}

async fn change<M: Answer<S>, S: 'static>(
    params: M,
    call: &Call,
    services: &Services,
    channel: &mut Channel,
    _: Encoding,
) -> Result
where
    Services: AsRef<S>,
{
    let change = params.answer(call, services.as_ref());
    if !M::RESULT_IS_CACHED {
        return Replies::on(&mut channel.outbound).send(&change.await?).await;
    }
    let result = services.receipts.once(call.cause.command.unwrap_or_default(), change).await?;
    Replies::on(&mut channel.outbound).send(&result).await
}

async fn feed<M: Feed<S>, S: 'static>(
    params: M,
    call: &Call,
    services: &Services,
    channel: &mut Channel,
    mut encoding: Encoding,
) -> Result
where
    Services: AsRef<S>,
{
    params.feed(call, services.as_ref(), Replies::encoded(&mut channel.outbound, &mut encoding)).await?;
    encoding.finish()
}

async fn duplex<M: Duplex<S>, S: 'static>(
    params: M,
    call: &Call,
    services: &Services,
    channel: &mut Channel,
    _: Encoding,
) -> Result
where
    Services: AsRef<S>,
{
    params
        .converse(
            call,
            services.as_ref(),
            Replies::on(&mut channel.outbound),
            Requests::on(&mut channel.inbound),
        )
        .await
}

async fn run<M: Method>(
    services: &Services,
    caller: &Arc<Caller>,
    mut request: Request,
    channel: &mut Channel,
    handler: impl AsyncFnOnce(M, &Call, &Services, &mut Channel, Encoding) -> Result,
) -> Result {
    if let Some(scope) = M::SCOPE.filter(|scope| !caller.grant.scopes.contains(scope)) {
        let remedy = "An admin can add it with `daymark device grant`.";
        return Err(Code::Forbidden
            .because(format!("This device lacks the `{scope}` scope, which {} needs. {remedy}", M::NAME)));
    }
    let mut _spooled_bytes = None;
    if let Some(spooled) = request.spooled {
        check_request_size(spooled.size)?;
        _spooled_bytes = Some(caller.reserve_bytes(spooled.size as usize)?);
        request.params = spooled_parameters(caller, spooled).await?;
    }
    let params: M = parameters(&request)?;
    let command = (M::SORT == Sort::Change).then(|| idempotency_key(&request)).transpose()?;
    let call = Call {
        caller: caller.clone(),
        cause: Cause { device: Some(caller.device), command, origin: None, relayed: caller.relayed },
    };
    let encoding = match (request.resume.take(), request.follow.take()) {
        (None, None) => Encoding::Whole,
        (Some(cursor), None) => Encoding::Parts(Parts::new(cursor, M::SORT == Sort::Query)?),
        (None, Some(follow)) => {
            Encoding::Deltas(Follower::new(follow, M::NAME, M::SORT, caller, &services.recent_replies)?)
        }
        (Some(_), Some(_)) => return Err(bad("A request cannot have both `resume` and `follow`.")),
    };
    channel.outbound.compress_for(M::NAME);
    drop(request);

    let closed = channel.closed();
    let grant_ended = caller.invalidated();
    if command.is_some() && caller.invalidated().now_or_never().is_none() {
        // A change runs to its end even if the caller leaves. The tunnel and the uplink wait for these tokens.
        let _on_tunnel = caller.changes.token();
        let _on_uplink = caller.relayed.then(|| services.uplink.changes.token());
        return handler(params, &call, services, channel, encoding).await;
    }
    let mut closed = std::pin::pin!(closed);
    tokio::select! {
        biased;
        // Nothing more is sent once the grant is invalid. The tunnel is about to close, and gives the reason.
        _ = grant_ended => closed.await,
        () = &mut closed => {}
        outcome = handler(params, &call, services, channel, encoding) => return outcome,
    }
    Ok(())
}

/// Returns a change's id and the digest of its content. Spacing, key order and nulls do not affect the
/// digest.
fn idempotency_key(request: &Request) -> Result<(CommandId, Digest)> {
    let id = request.id.filter(|id| !id.0.is_nil());
    let id =
        id.ok_or_else(|| bad(format!("{} is a change, and needs a new UUID as its `id`.", request.method)))?;
    let mut params: serde_json::Map<_, _> = serde_json::from_str(request.params.get()).map_err(bad)?;
    params.retain(|_, value| !value.is_null());
    let mut params = serde_json::Value::Object(params);
    params.sort_all_objects();
    Ok((id, Digest::of(&[request.method.as_bytes(), params.to_string().as_bytes()])))
}
