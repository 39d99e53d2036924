//! The host's kinds of actor. Each public module has one `Behaviour`, and the table below lists them all.
//! `docs/contributing.md` walks through adding one.

pub mod access;
pub mod catalogue;
pub mod conversation;
pub mod hold;
mod lifecycle;
mod registries;
pub mod retention;
pub mod schedule;
pub mod terminal;
pub mod transfer;
pub mod tunnel;

pub use registries::Services;
#[cfg(test)]
pub use {conversation::ConversationActor, hold::HoldActor};

// A line gives the field of `Registries`, the behaviour, and the `Env` that its actors share. An `Env` can
// use `services`, the registries on the lines above it, and `all_kinds`.
registries::define! { |services, all_kinds|
    access: access::AccessActor = access::Env::new(services, all_kinds.clone()),
    catalogue: catalogue::CatalogueActor = services.catalogue.clone(),
    holds: hold::HoldActor = services.browsers.clone(),
    conversations: conversation::ConversationActor = conversation::Env::new(services, holds.clone()),
    retention: retention::RetentionActor = (),
    schedules: schedule::ScheduleActor = schedule::Env::new(services),
    terminals: terminal::TerminalActor = terminal::Env::new(services),
    transfers: transfer::TransferActor = services.workspaces.clone(),
    tunnels: tunnel::TunnelActor = (),
}
