//! The work of a whole resolve as the project grows, in steps, restarts and requests.

use std::collections::BTreeSet;

use crate::support::*;

const RESOLVE: &str = "resolve --cpu --python 3.11 --json -v";

/// The sum of one count that `-v` gives for each solve, such as `steps`.
fn count(ran: &Ran, what: &str) -> usize {
    let label = format!("{what}: ");
    let mentions: Vec<_> = ran.stderr.split(&label).skip(1).collect();
    assert!(!mentions.is_empty(), "no {what} in {}", ran.stderr);
    let number = |text: &&str| text.split([',', ')']).next().unwrap().parse::<usize>();
    mentions.iter().map(|text| number(text).unwrap()).sum()
}

/// Packages whose 8 newest releases need `base>=2`. Gives the server and their names.
fn fan(size: usize) -> (Server, String) {
    let server = Server::with(["base 1", "base 2"].map(Wheel::new));
    let names: Vec<_> = (0..size).map(|number| format!("p{number}")).collect();
    for name in &names {
        server.add(&Wheel::new(&format!("{name} 1")));
        for release in 2..=9 {
            server.add(&Wheel::new(&format!("{name} {release}")).needs("base>=2"));
        }
    }
    (server, names.join(", "))
}

fn resolve_fan(size: usize) -> Ran {
    let (server, names) = fan(size);
    let project = Project::needing(&server, &format!("base==1, {names}"));
    project.run(RESOLVE).ok()
}

#[test]
fn a_pin_beside_packages_that_it_holds_back_costs_no_restart() {
    assert_eq!(count(&resolve_fan(30), "restarts"), 0);
}

#[test]
fn a_pin_beside_many_packages_takes_one_step_for_each_release() {
    let steps = count(&resolve_fan(100), "steps");
    assert!(steps <= 100 * 9 + 10, "{steps} steps");
}

#[test]
fn of_two_packages_in_lockstep_only_the_one_that_backtracks_is_read() {
    let server = Server::with([Wheel::new("c 1").needs("b==2")]);
    for release in 1..=200 {
        server.add(&Wheel::new(&format!("a {release}")).needs(&format!("b=={release}")));
        server.add(&Wheel::new(&format!("b {release}")));
    }
    let ran = Project::needing(&server, "a, b, c").run(RESOLVE).ok();
    assert_eq!(ran.pins(0), "a 2, b 2, c 1");
    let requests = server.requests("/files/b-").into_iter();
    let read: BTreeSet<_> = requests.map(|request| request.path).collect();
    assert!(read.len() <= 2, "{} releases of b were read", read.len());
}

#[test]
fn a_server_without_ranges_costs_no_restart_for_each_wheel() {
    let (server, names) = fan(3);
    server.inject(|_| Some(Fault::NoRanges));
    let ran = Project::needing(&server, &names).run(RESOLVE).ok();
    assert_eq!(count(&ran, "restarts"), 0);
}
