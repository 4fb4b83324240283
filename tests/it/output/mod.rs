//! What a person reads: summaries, warnings, tables, and pointers to the right command.

mod foreign_commands;
mod listings;
mod matrix;
mod resolving;
mod warnings;

use crate::support::*;

const TWO_TARGETS: &str = "[targets.lab]\ngpus = ['V100']\ndriver = '535'\n[targets.node]\ngpus = ['A100']\ndriver = '580'\n";

fn server() -> Server {
    index([
        torch("2.7.1", "12.6", "70 80").needs("helper==1"),
        torch("2.14.1", "13.0", "80").needs("helper==2"),
        Wheel::new("helper 1"),
        Wheel::new("helper 2"),
        Wheel::new("six 1"),
    ])
}

fn team(server: &Server) -> Project {
    Project::new(server, &format!("dependencies = ['torch']\n{TWO_TARGETS}"))
}
