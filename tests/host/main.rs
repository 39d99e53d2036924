//! The real binary, driven as people and programs drive it. One test binary, because linking is slow.

mod access;
mod agents;
mod asks;
mod background;
mod backups;
mod browser;
mod crashes;
mod delegation;
mod files;
mod git;
mod history;
mod holds;
mod hub;
mod import;
mod inspect;
mod locations;
mod push;
mod queue;
mod real_agents;
mod replay;
mod rig;
mod screen;
mod serving;
mod ssh;
mod terminals;
mod transfers;
