//! File systems that are full, read-only, separate, or short of features.

use super::{downloads, is_intact, large, locked};
use crate::support::*;

/// A library that, once preloaded, makes `flock` and hard links fail as on some network file
/// systems.
const NO_FLOCK_OR_HARD_LINKS: &str = r"
    #define _GNU_SOURCE
    #include <errno.h>
    #include <stddef.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>

    #define FAIL(call, error) \
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)

    __attribute__((constructor)) static void restrict_calls(void) {
        struct sock_filter rules[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            FAIL(SYS_flock, ENOSYS),
            FAIL(SYS_linkat, EPERM),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        };
        struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    }";

#[test]
fn an_exceeded_quota_keeps_the_old_environment_and_the_old_lock() {
    let server = index([Wheel::new("big 0"), large("big 1", 12)]);
    let project = Project::needing(&server, "big==0");
    project.run("install").ok();
    let lock = project.read("gpuenv.lock");
    project
        .write("gpuenv.toml", "dependencies = ['big==1']")
        .shell("ulimit -f 4096 && gpuenv install")
        .exits(3)
        .says("GPUENV_CACHE_DIR");
    assert_eq!(project.python("import big; print(big.__version__)"), "0");
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn eight_installs_at_once_fetch_each_wheel_once_without_flock_or_hard_links() {
    let (server, mut project) = locked(24);
    server.inject(|_| Some(Fault::BytesPerSecond(30 << 20)));
    let preload = Library::new().code(NO_FLOCK_OR_HARD_LINKS);
    project
        .set("LD_PRELOAD", preload.path())
        .set("GPUENV_LINK_MODE", "hardlink");
    // Four installs of this project, and one each of four copies of it.
    let script = "for n in 1 2 3 4; do mkdir ../$n; cp gpuenv.* ../$n; \
                  for place in . ../$n; do gpuenv -C $place install & jobs=\"$jobs $!\"; done; \
                  done; for job in $jobs; do wait $job || exit 1; done";
    project.shell(script).ok().says("by copy");
    assert!(is_intact(&project, 24));
    assert!(downloads(&server, 24) <= 1.2, "{}", downloads(&server, 24));
}

#[test]
fn a_cache_on_another_file_system_is_copied_from() {
    let cache = tempfile::tempdir_in("/dev/shm").expect("this test needs /dev/shm");
    let (_server, mut project) = locked(1);
    project
        .set("GPUENV_CACHE_DIR", cache.path())
        .run("install")
        .ok()
        .says("by copy");
    project.run("install").ok().says("up to date");
    assert!(is_intact(&project, 1));
}

#[test]
#[ignore = "needs root, to mount a small file system"]
fn too_little_disk_is_refused_before_the_download() {
    require_root();
    require("unshare");
    let wheel = large("big 1", 9).file("big/huge", "x");
    let mut bytes = wheel.bytes();
    claim_huge_members(&mut bytes, "big/huge");
    let server = index([]);
    server.add_file(&wheel, &wheel.file_name(), bytes);

    // The mount is private to the command, and goes away with it.
    let script = "mkdir ../small && unshare --mount sh -c \
                  'mount -t tmpfs -o size=64m tmpfs ../small && exec \"$GPUENV\" install'";
    Project::needing(&server, "big")
        .set_path("GPUENV_CACHE_DIR", "../small")
        .shell(script)
        .exits(3)
        .says("GiB is needed, and")
        .says("GPUENV_CACHE_DIR");
    assert!(downloads(&server, 9) < 0.2);
}

#[test]
fn a_read_only_home_gets_a_fallback_cache_and_a_warning() {
    let server = index([Wheel::new("a 1")]);
    let mut project = Project::needing(&server, "a");
    project
        .unprivileged(NOBODY)
        .shell("chmod a-w ../home && gpuenv install")
        .ok()
        .says("The usual cache cannot be written");
    assert_eq!(project.python("import a; print(a.__version__)"), "1");
}
