//! Drivers for the outside world: processes, agents, terminals, the browser, files, SSH and git.
//! They do not depend on actors or on the log.

pub mod acp;
pub mod agent_keeper;
pub mod agents;
pub mod attachment_copies;
pub mod awake;
pub mod binary;
pub mod browser;
pub mod checkpoints;
pub mod command;
pub mod environment;
pub mod folders;
pub mod git;
pub mod github;
pub mod inherited;
pub mod keeper;
pub mod net;
pub mod phone;
pub mod ports;
pub mod push;
pub mod ready;
pub mod sign_in;
pub mod slots;
pub mod spool;
pub mod ssh;
pub mod terminal;
pub mod workspace;
pub mod workspaces;
