//! The outside world: processes, agents and files. Nothing here knows of actors or of the log.

pub mod acp;
pub mod agents;
pub mod environment;
pub mod files;
pub mod keeper;
