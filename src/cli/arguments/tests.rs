//! From a command line to a command's options.

use std::time::Duration;

use clap::{CommandFactory, Parser};

use super::{Cli, Command};
use crate::commands::detect_slurm::SlurmOptions;
use crate::commands::install::InstallCommandOptions;
use crate::commands::mirror::MirrorOptions;
use crate::commands::run_environment::RunOptions;
use crate::model::PackageSelection;
use crate::resolver::ResolveOptions;
use crate::text;

/// Parses a command line, and converts the arguments of the expected subcommand.
macro_rules! options {
    ($subcommand:ident, $line:expr) => {
        match Cli::try_parse_from($line.split(' ')).unwrap().command {
            Command::$subcommand(args) => args.into(),
            _ => panic!("`{}` is another subcommand", $line),
        }
    };
}

#[test]
fn the_definition_of_the_command_line_is_consistent() {
    Cli::command().debug_assert();
}

#[test]
fn upgrade_takes_nothing_everything_or_the_packages_named() {
    let upgrade = |line: &str| {
        let options: ResolveOptions = options!(Resolve, line);
        options.upgrade
    };
    assert_eq!(upgrade("gpuenv resolve"), PackageSelection::None);
    assert_eq!(upgrade("gpuenv resolve -U"), PackageSelection::All);
    assert_eq!(
        upgrade("gpuenv resolve -U torch"),
        PackageSelection::Only(["torch".parse().unwrap()].into())
    );
}

#[test]
fn reinstall_takes_nothing_everything_or_the_packages_named() {
    let reinstall = |flags: &str| {
        let command: InstallCommandOptions = options!(Install, format!("gpuenv install{flags}"));
        command.options.reinstall
    };
    assert_eq!(reinstall(""), PackageSelection::None);
    assert_eq!(reinstall(" --reinstall"), PackageSelection::All);
    assert_eq!(
        reinstall(" --reinstall a --reinstall-package b --reinstall c"),
        PackageSelection::Only(["a", "b", "c"].map(|name| name.parse().unwrap()).into())
    );
}

#[test]
fn every_target_flag_reaches_the_options() {
    let flags = "--python 3.12 --gpu k40 --gpu t4 --driver 470 --glibc 2.17 \
                 --platform linux-aarch64";
    let options: ResolveOptions = options!(Resolve, format!("gpuenv resolve {flags}"));
    assert_eq!(options.flags.words().join(" "), flags);
}

#[test]
fn groups_and_extras_are_gathered_in_one_list() {
    let request: InstallCommandOptions = options!(Install, "gpuenv sync --extra gui --group docs");
    let named = text::join(request.options.extras_and_groups.named, ", ");
    assert_eq!(named, "group docs, extra gui");
}

#[test]
fn flags_after_the_program_belong_to_the_program() {
    let options: RunOptions = options!(Run, "gpuenv run python --target x");
    assert_eq!(options.target, None);
    assert_eq!(options.command, ["python", "--target", "x"]);
}

#[test]
fn only_probe_makes_a_probe() {
    let listing: SlurmOptions = options!(Detect, "gpuenv detect --slurm --timeout 7");
    let probing: SlurmOptions = options!(Detect, "gpuenv detect --slurm --timeout 7 --probe");
    assert!(listing.probe.is_none());
    assert_eq!(probing.probe.unwrap().limit, Duration::from_secs(7));
}

#[test]
fn a_mirror_is_for_a_site_only_if_requirements_are_given() {
    let for_lock: MirrorOptions = options!(Mirror, "gpuenv mirror out");
    let for_site: MirrorOptions = options!(Mirror, "gpuenv mirror out torch");
    assert!(for_lock.site.is_none());
    assert!(for_site.site.is_some());
}
