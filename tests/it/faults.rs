//! The installer under faults that a loopback server or the system injects.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::install::index;
use crate::support::*;

const MIB: usize = 1 << 20;

fn noise(size: usize, mut seed: u64) -> Vec<u8> {
    let block: Vec<u8> = (0..4099)
        .map(|_| {
            (
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1),
                (seed >> 56) as u8,
            )
                .1
        })
        .collect();
    let mut bytes = block.repeat(size / block.len() + 1);
    bytes.truncate(size);
    bytes
}

fn large(spec: &str, mib: usize) -> Wheel {
    let wheel = Wheel::new(spec);
    let path = format!("{}/data", wheel.name);
    wheel.file(&path, noise(mib * MIB, 1))
}

/// A resolved project that needs one large wheel.
fn locked(mib: usize) -> (Server, Project) {
    let server = index([large("big 1", mib)]);
    let project = Project::needing(&server, "big");
    project.run("resolve").ok();
    server.forget();
    (server, project)
}

fn is_whole(project: &Project, mib: usize) -> bool {
    std::fs::read(project.site().join("big/data")).is_ok_and(|bytes| bytes == noise(mib * MIB, 1))
}

fn share(server: &Server, mib: usize) -> f64 {
    server.sent() as f64 / (mib * MIB) as f64
}

fn signal(
    child: &mut std::process::Child,
    signal: rustix::process::Signal,
) -> std::process::ExitStatus {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
    child.wait().unwrap()
}

fn start_install(project: &Project) -> std::process::Child {
    project
        .command("exec \"$GPUENV\" install")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

#[test]
fn a_connection_that_is_cut_again_and_again_costs_no_more_bytes_and_no_retries() {
    for (mib, cut) in [(100, 30 * MIB), (40, MIB), (6, MIB / 2)] {
        let (server, mut project) = locked(mib);
        server.inject(move |_| Some(Fault::CutAfter(cut)));
        project.set("GPUENV_HTTP_RETRIES", "1").run("install").ok();
        assert!(
            is_whole(&project, mib) && share(&server, mib) <= 1.1,
            "{}",
            share(&server, mib)
        );
    }
}

#[test]
fn a_server_that_never_advances_is_given_up_on() {
    let (server, mut project) = locked(12);
    server.inject(|request| request.path.contains("big-").then_some(Fault::CutAfter(0)));
    project
        .set("GPUENV_HTTP_RETRIES", "2")
        .run("install")
        .exits(3)
        .says("tried 3 times");
}

#[test]
fn a_slow_download_that_is_killed_goes_on_where_it_was() {
    for stop in [rustix::process::Signal::KILL, rustix::process::Signal::INT] {
        let (server, project) = locked(64);
        server.inject(|_| Some(Fault::BytesPerSecond(4 << 20)));
        let mut install = start_install(&project);
        while share(&server, 64) < 0.6 {
            assert!(install.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(2));
        }
        assert!(!signal(&mut install, stop).success() && !project.path(".venv").exists());
        project.run("install").ok();
        assert!(
            is_whole(&project, 64) && share(&server, 64) <= 1.15,
            "{}",
            share(&server, 64)
        );
    }
}

#[test]
fn an_upgrade_that_is_killed_at_any_moment_leaves_the_old_environment_or_the_new() {
    let release = |name: &str, version: u8| {
        (0..400).fold(Wheel::new(&format!("{name} {version}")), |wheel, number| {
            wheel.file(&format!("{name}/{number}.txt"), [version])
        })
    };
    let server = index([
        release("a", 1),
        release("b", 1),
        release("a", 2),
        release("b", 2),
    ]);
    let project = Project::needing(&server, "a==1, b==1");
    let started = Instant::now();
    project.run("install").ok();
    let (span, mut killed) = (started.elapsed(), 0);
    for step in 0..24 {
        let wanted = 2 - step % 2;
        project.write(
            "gpuenv.toml",
            format!("dependencies = ['a=={wanted}', 'b=={wanted}']"),
        );
        let mut install = start_install(&project);
        std::thread::sleep(span * step / 40);
        killed += u32::from(!signal(&mut install, rustix::process::Signal::KILL).success());
        let files = ["a", "b"]
            .iter()
            .flat_map(|name| (0..400).map(move |number| format!("{name}/{number}.txt")));
        let versions: std::collections::BTreeSet<_> = files
            .map(|file| std::fs::read(project.site().join(file)).unwrap())
            .collect();
        assert_eq!(versions.len(), 1);
        project.run("install").ok();
    }
    assert!(killed > 0);
    assert_eq!(
        project
            .shell(
                "ls -d .gpuenv/local/gen-*; find . ../home -name '.gpuenv-tmp-*' ! -path '*/pages-v1/*' ! -path '*/metadata-v1/*' ! -path '*/interpreters-v1/*'"
            )
            .stdout
            .lines()
            .count(),
        2
    );
}

#[test]
fn a_flipped_byte_is_refused_and_not_kept_and_the_next_run_heals() {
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
        assert!(is_whole(&project, mib));
    }
}

#[test]
fn retry_after_is_waited_out() {
    for status in [429, 503] {
        let (server, project) = locked(1);
        let (first, early) = (std::sync::OnceLock::new(), Arc::new(AtomicUsize::new(0)));
        let count = early.clone();
        server.inject(move |request| {
            let is_early = request.path.contains("big-")
                && first.get_or_init(Instant::now).elapsed() < Duration::from_millis(1900);
            count.fetch_add(usize::from(is_early), Ordering::SeqCst);
            is_early.then(|| Fault::Status(status, "Retry-After: 2\r\n".into()))
        });
        project.run("install").ok();
        assert_eq!(early.load(Ordering::SeqCst), 1);
    }
}

#[test]
fn a_stall_no_ranges_and_a_file_that_changes_midway_are_got_round() {
    let other = Arc::new(
        Wheel::new("big 1")
            .file("big/data", noise(20 * MIB, 2))
            .bytes(),
    );
    let faults: [Box<dyn Fn(usize) -> Option<Fault> + Send + Sync>; 3] = [
        Box::new(|count| (count == 1).then_some(Fault::StallAfter(4 * MIB))),
        Box::new(|_| Some(Fault::NoRanges)),
        Box::new(move |count| {
            [
                None,
                Some(Fault::CutAfter(4 * MIB)),
                Some(Fault::Other(other.clone())),
            ]
            .get(count)
            .cloned()
            .flatten()
        }),
    ];
    for fault in faults {
        let ((server, mut project), count) = (locked(20), AtomicUsize::new(0));
        server.inject(move |request| {
            request
                .path
                .contains("big-")
                .then(|| fault(count.fetch_add(1, Ordering::SeqCst)))?
        });
        project.set("GPUENV_HTTP_TIMEOUT", "2").run("install").ok();
        assert!(is_whole(&project, 20));
    }
}

#[test]
fn it_works_under_low_limits_on_processes_files_and_address_space() {
    let names: Vec<_> = (0..60).map(|number| format!("p{number}")).collect();
    let server = index(
        names
            .iter()
            .enumerate()
            .map(|(number, name)| large(&format!("{name} 1"), if number < 6 { 9 } else { 0 })),
    );
    for limit in ["-u 8", "-u 2", "-n 32", "-v 524288"] {
        // The limit on processes counts all of a user's, so only root can lend one that has none.
        if limit.starts_with("-u") && !rustix::process::getuid().is_root() {
            skipped("ulimit -u, which takes root to test");
            continue;
        }
        let mut project = Project::needing(&server, &names.join(", "));
        project
            .unprivileged(54_321)
            .shell(&format!("ulimit {limit} && exec \"$GPUENV\" install"))
            .ok()
            .says("60 packages installed");
    }
}

#[test]
fn a_quota_that_bites_is_a_clean_stop_that_keeps_the_old_environment() {
    let server = index([Wheel::new("big 0"), large("big 1", 12)]);
    let project = Project::needing(&server, "big==0");
    project.run("install").ok();
    let lock = project.read("gpuenv.lock");
    project
        .write("gpuenv.toml", "dependencies = ['big==1']")
        .shell("ulimit -f 4096 && gpuenv install")
        .exits(3)
        .says("GPUENV_CACHE_DIR");
    assert_eq!(
        (
            project
                .python("import big; print(big.__version__)")
                .as_str(),
            project.read("gpuenv.lock")
        ),
        ("0", lock)
    );
}

/// Stands in for a file system that is nearly full, and has neither `flock` nor hard links.
const POOR_DISK: &str = "
    #define _GNU_SOURCE
    #include <errno.h>
    #include <stdarg.h>
    #include <stddef.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #define FAIL(call, error) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)
    __attribute__((constructor)) static void restrict_calls(void) {
        struct sock_filter rules[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            FAIL(SYS_flock, ENOSYS), FAIL(SYS_linkat, EPERM), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        };
        struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    }";

#[test]
fn eight_installs_at_once_fetch_each_wheel_once_without_flock_or_hard_links() {
    let (server, mut project) = locked(24);
    server.inject(|_| Some(Fault::BytesPerSecond(30 << 20)));
    project
        .set("LD_PRELOAD", Library::new().code(POOR_DISK).path())
        .set("GPUENV_LINK_MODE", "hardlink");
    let script = "for n in 1 2 3 4; do mkdir ../$n; cp gpuenv.* ../$n; for place in . ../$n; do gpuenv -C $place install & jobs=\"$jobs $!\"; done; done";
    project
        .shell(&format!(
            "{script}; for job in $jobs; do wait $job || exit 1; done"
        ))
        .ok()
        .says("by copy");
    assert!(
        is_whole(&project, 24) && share(&server, 24) <= 1.2,
        "{}",
        share(&server, 24)
    );
}

#[test]
fn a_cache_on_another_file_system_is_copied_from() {
    let Ok(cache) = tempfile::tempdir_in("/dev/shm") else {
        return skipped("a second file system, since there is no /dev/shm");
    };
    let (_server, mut project) = locked(1);
    project
        .set("GPUENV_CACHE_DIR", cache.path())
        .run("install")
        .ok()
        .says("by copy");
    project.run("install").ok().says("up to date");
    assert!(is_whole(&project, 1));
}

#[test]
fn too_little_disk_is_refused_before_the_download() {
    let free =
        rustix::fs::statvfs("/dev/shm").map_or(u64::MAX, |room| room.f_bavail * room.f_frsize);
    let Some(members) = (1..8).find(|members| members * 0xffff_fff0 > free) else {
        return skipped("a small disk, since /dev/shm is large");
    };
    let wheel = (0..members).fold(large("big 1", 9), |wheel, number| {
        wheel.file(&format!("big/huge{number}"), "x")
    });
    let mut bytes = wheel.bytes();
    let entries: Vec<_> = (9 * MIB..bytes.len() - 60)
        .filter(|&at| {
            bytes[at..].starts_with(b"PK\x01\x02") && bytes[at + 46..].starts_with(b"big/huge")
        })
        .collect();
    entries
        .iter()
        .for_each(|at| bytes[at + 24..at + 28].copy_from_slice(&0xffff_fff0_u32.to_le_bytes()));
    let (server, cache) = (index([]), tempfile::tempdir_in("/dev/shm").unwrap());
    server.add_file(&wheel, &wheel.file_name(), bytes);
    Project::needing(&server, "big")
        .set("GPUENV_CACHE_DIR", cache.path())
        .run("install")
        .exits(3)
        .says("GiB is needed, and")
        .says("GPUENV_CACHE_DIR");
    assert!(share(&server, 9) < 0.2);
}

#[test]
fn a_read_only_home_gets_a_fallback_cache_and_is_told() {
    let server = index([Wheel::new("a 1")]);
    let mut project = Project::needing(&server, "a");
    project
        .unprivileged(65534)
        .shell("chmod a-w ../home && gpuenv install")
        .ok()
        .says("The usual cache cannot be written");
    assert_eq!(project.python("import a; print(a.__version__)"), "1");
}

#[test]
fn ranges_use_several_connections_to_a_tls_server_that_offers_http2() {
    let Some(nginx) = which("nginx").filter(|_| which("openssl").is_some()) else {
        return skipped("TLS, since there is no nginx or no openssl");
    };
    let (wheel, port) = (
        large("big 1", 48),
        std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port(),
    );
    let mut project = Project::needing(&Server::new(), "big");
    project.write(&format!("www/{}", wheel.file_name()), wheel.bytes());
    project.write(
        "www/simple/big/index.html",
        format!(
            "<a href='/{}#sha256={}'>x</a>",
            wheel.file_name(),
            sha256(&wheel.bytes())
        ),
    );
    let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .iter()
        .map(|kind| format!("{kind}_temp_path temp;"))
        .collect();
    let server = format!(
        "listen 127.0.0.1:{port} ssl http2; ssl_certificate site.pem; ssl_certificate_key site.key; root www; limit_rate 2m;"
    );
    let log = "log_format short '$server_protocol $connection $body_bytes_sent $uri'; access_log access.log short;";
    project.write(
        "nginx.conf",
        format!("master_process off; pid nginx.pid; events {{}} http {{ {temporary} {log} server {{ {server} }} }}"),
    );
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
    let site = "-subj /CN=localhost -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key";
    project
        .set("SERVER", nginx)
        .shell(&format!("{new} -subj /CN=ca -keyout ca.key -out ca.pem && {new} {site} -keyout site.key -out site.pem"))
        .ok();
    project
        .shell("$SERVER -p $PWD -c nginx.conf -e error.log >/dev/null 2>&1")
        .ok();
    project.set(
        "GPUENV_INDEX_URL",
        format!("https://localhost:{port}/simple"),
    );
    let (untrusted, trusted) = (
        project.run("install"),
        project.shell("SSL_CERT_FILE=$PWD/ca.pem gpuenv install"),
    );
    project.shell("kill $(cat nginx.pid)").ok();
    untrusted.exits(3).says("certificate");
    trusted.ok();
    let log = project.read("access.log");
    let rows: Vec<Vec<_>> = log.lines().map(|line| line.split(' ').collect()).collect();
    let bulk: std::collections::BTreeSet<_> = rows
        .iter()
        .filter(|row| row[2].parse::<usize>().unwrap() > MIB)
        .map(|row| row[1])
        .collect();
    assert!(
        rows.iter().any(|row| row[0] == "HTTP/2.0") && (3..=24).contains(&bulk.len()),
        "{log}"
    );
}
