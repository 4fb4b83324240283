//! Installing under the low `ulimit`s of a login node.

use super::large;
use crate::support::*;

/// A user id that owns no process. `ulimit -u` counts all the processes of a user, so a test of it
/// needs a user to itself, which only root can switch to.
const IDLE_USER: u32 = 54_321;

/// Installs 60 packages, six of them large, as `user` under `ulimit {limit}`.
fn assert_installs_under(limit: &str, user: u32) {
    let server = index([]);
    let mut names = Vec::new();
    for number in 0..60 {
        let mib = if number < 6 { 9 } else { 0 };
        server.add(&large(&format!("p{number} 1"), mib));
        names.push(format!("p{number}"));
    }
    Project::needing(&server, &names.join(", "))
        .unprivileged(user)
        .shell(&format!("ulimit {limit} && exec \"$GPUENV\" install"))
        .ok()
        .says("60 packages installed");
}

#[test]
#[ignore = "needs root"]
fn install_works_with_few_processes() {
    require_root();
    assert_installs_under("-u 8", IDLE_USER);
    assert_installs_under("-u 2", IDLE_USER);
}

#[test]
fn install_works_with_few_open_files() {
    assert_installs_under("-n 32", NOBODY);
}

#[test]
fn install_works_with_little_address_space() {
    assert_installs_under("-v 524288", NOBODY);
}
