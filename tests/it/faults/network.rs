//! Servers that cut, stall, corrupt or throttle a download.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::{downloads, is_intact, locked, noise};
use crate::support::*;

/// Installs a wheel of 20 MiB. `fault` is given the number of each request for it, from 0.
fn assert_installs_despite(fault: impl Fn(usize) -> Option<Fault> + Send + Sync + 'static) {
    let (server, mut project) = locked(20);
    let count = AtomicUsize::new(0);
    server.inject(move |request| {
        if !request.path.contains("big-") {
            return None;
        }
        fault(count.fetch_add(1, Ordering::SeqCst))
    });
    project.set("GPUENV_HTTP_TIMEOUT", "2").run("install").ok();
    assert!(is_intact(&project, 20));
}

#[test]
fn a_connection_that_is_cut_again_and_again_costs_no_more_bytes_and_no_retries() {
    for (mib, cut) in [(100, 30 * MIB), (40, MIB), (6, MIB / 2)] {
        let (server, mut project) = locked(mib);
        server.inject(move |_| Some(Fault::CutAfter(cut)));
        project.set("GPUENV_HTTP_RETRIES", "1").run("install").ok();
        assert!(is_intact(&project, mib));
        assert!(
            downloads(&server, mib) <= 1.1,
            "{}",
            downloads(&server, mib)
        );
    }
}

#[test]
fn a_server_that_never_advances_is_given_up_on() {
    let (server, mut project) = locked(12);
    server.inject(|request| {
        if request.path.contains("big-") {
            Some(Fault::CutAfter(0))
        } else {
            None
        }
    });
    project
        .set("GPUENV_HTTP_RETRIES", "2")
        .run("install")
        .exits(3)
        .says("tried 3 times");
}

#[test]
fn a_corrupt_download_is_refused_and_not_kept() {
    for mib in [1, 12] {
        let (server, project) = locked(mib);
        server.inject(|_| Some(Fault::Flip(MIB / 2)));
        project
            .run("install")
            .exits(3)
            .says("its sha256 is not the expected one");
        assert_eq!(
            project
                .shell("find ../home/.cache -size +500k; ls .venv")
                .stdout,
            ""
        );

        server.inject(|_| None);
        project.run("install").ok();
        assert!(is_intact(&project, mib));
    }
}

#[test]
fn retry_after_is_waited_out() {
    for status in [429, 503] {
        let (server, project) = locked(1);
        let first_request = OnceLock::new();
        let refused = Arc::new(AtomicUsize::new(0));
        let counter = refused.clone();
        server.inject(move |request| {
            let is_early = request.path.contains("big-")
                && first_request.get_or_init(Instant::now).elapsed() < Duration::from_millis(1900);
            if !is_early {
                return None;
            }
            counter.fetch_add(1, Ordering::SeqCst);
            Some(Fault::Status(status, "Retry-After: 2\r\n".into()))
        });
        project.run("install").ok();
        assert_eq!(refused.load(Ordering::SeqCst), 1);
    }
}

#[test]
fn a_stalled_connection_is_replaced() {
    assert_installs_despite(|number| match number {
        1 => Some(Fault::StallAfter(4 * MIB)),
        _ => None,
    });
}

#[test]
fn a_server_without_ranges_serves_a_large_wheel() {
    assert_installs_despite(|_| Some(Fault::NoRanges));
}

#[test]
fn a_file_that_changes_midway_is_downloaded_again() {
    let other = Wheel::new("big 1").file("big/data", noise(20 * MIB, 2));
    let other = Arc::new(other.bytes());
    assert_installs_despite(move |number| match number {
        1 => Some(Fault::CutAfter(4 * MIB)),
        2 => Some(Fault::Other(other.clone())),
        _ => None,
    });
}
