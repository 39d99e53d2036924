//! The real binary, driven as people and programs drive it. One test binary, because linking is slow.

mod access;
mod agents;
mod asks;
mod crashes;
mod files;
mod git;
mod history;
mod import;
mod queue;
mod real_agents;
mod rig;
mod screen;
mod serving;
mod terminals;
mod transfers;
