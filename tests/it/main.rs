//! The command, as users run it, against loopback servers. One binary, since linking is the slow part.

mod support;

mod catalog;
mod clusters;
mod detect;
mod doctor;
mod faults;
mod import;
mod indexes;
mod install;
mod lock;
mod real;
mod resolve;
mod scenarios;
mod sources;
