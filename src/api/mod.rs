//! The handlers for controllers' methods, one file for each area.
//!
//! A handler implements [`Answer`], [`Feed`] or [`Duplex`] for its method's parameters. It is given the
//! [`Call`], which checks the device's grant, and the one service `S` from [`Services`] that it names.

mod access_requests;
mod admin;
mod asks;
mod attachments;
mod browser;
mod browser_host;
mod call;
mod channel;
mod chat;
mod commands;
mod deletions;
mod devices;
mod digest;
mod dispatch;
mod exports;
mod failures;
mod files;
mod first_choices;
mod follow;
mod fork;
mod git;
mod hunks;
mod import;
mod inspect;
mod last_choices;
mod later;
mod line_origin;
mod list_index;
mod lists;
mod log;
mod markdown;
mod named_files;
mod parts;
mod phone;
mod ports;
mod pull_requests;
mod push;
mod queue;
mod receipts;
mod run_worktrees;
mod saves;
mod scheduled_runs;
mod schedules;
mod search;
mod services;
mod sign_in;
mod spool;
mod terminals;
mod transcript;
mod transfers;
mod turn_selection;
mod turns;
mod undo;
mod undo_previews;
mod uplink;
mod workspaces;
mod worktrees;

use serde::de::DeserializeOwned;

use crate::protocol::{Code, Failure, Request, methods::Method};
use channel::{Replies, Requests};
pub use {
    access_requests::{AccessRequests, REQUEST_LIFETIME},
    admin::{StatusService, Stop, StopService},
    browser::BrowserService,
    browser_host::WorkspaceBrowsers,
    call::{Call, CallContext, Caller},
    chat::ChatService,
    commands::CommandService,
    deletions::DeletionService,
    devices::DeviceService,
    dispatch::{serve, serve_log},
    exports::Exports,
    follow::RecentReplies,
    fork::ForkService,
    import::ImportService,
    inspect::InspectService,
    lists::ListService,
    log::Reader,
    phone::PhoneService,
    ports::PortService,
    push::{Notifications, PushService},
    receipts::Receipts,
    saves::Saves,
    scheduled_runs::ScheduledRuns,
    schedules::ScheduleService,
    services::Services,
    sign_in::SignInService,
    terminals::TerminalService,
    transcript::complete_record,
    transfers::TransferService,
    turns::TurnService,
    uplink::{ReloadRequest, UplinkHandle},
    workspaces::WorkspaceService,
};

type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// The handler of a query or a change, which has one reply.
pub trait Answer<S = ()>: Method {
    /// Whether a repeated change gets its result from the [`Receipts`]. If not, the handler must be idempotent.
    const RESULT_IS_CACHED: bool = true;

    fn answer(self, call: &Call, service: &S) -> impl Future<Output = Result<Self::Output>> + Send;
}

/// The handler of a feed, which has any number of replies.
trait Feed<S = ()>: Method {
    fn feed(
        self,
        call: &Call,
        service: &S,
        replies: Replies<'_, Self::Output>,
    ) -> impl Future<Output = Result> + Send;
}

/// The handler of a duplex, in which both sides keep sending.
trait Duplex<S = ()>: Method {
    type Input: DeserializeOwned + Send;

    fn converse(
        self,
        call: &Call,
        service: &S,
        replies: Replies<'_, Self::Output>,
        requests: Requests<'_, Self::Input>,
    ) -> impl Future<Output = Result> + Send;
}

fn parameters<M: Method>(request: &Request) -> Result<M> {
    let invalid = |error| bad(format!("The parameters of {} are wrong: {error:.300}.", M::NAME));
    serde_json::from_str(request.params.get()).map_err(|error| invalid(error.to_string()))
}

fn unknown(method: &str) -> Failure {
    Code::UnknownMethod.because(format!("This host has no method `{method:.100}`. It may need an upgrade."))
}

fn bad(why: impl ToString) -> Failure {
    Code::BadRequest.because(why)
}
