//! Shared machines: Slurm, mirrors, fetched Pythons and small homes.

use std::process::{Command, Stdio};
use std::time::Duration;

use crate::install::index;
use crate::sources::{backend, commit, publish};
use crate::support::*;

/// A real Slurm on loopback, with a P100 node and an RTX 5090 node.
struct Cluster(tempfile::TempDir);

impl Cluster {
    fn start() -> Self {
        let cluster = Self(tempfile::tempdir().unwrap());
        let folder = cluster.0.path().display();
        let listeners = [(); 3].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let [control, first, second] =
            listeners.map(|listener| listener.local_addr().unwrap().port());
        let node = |name, port, kind| {
            format!(
                "NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} CPUs=1 RealMemory=8192 Gres=gpu:{kind}:1"
            )
        };
        let settings = format!(
            "ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={control}\nCommunicationParameters=NoCtldInAddrAny,NoInAddrAny\nSlurmUser=root\n\
             AuthInfo=socket={folder}/munge.sock\nStateSaveLocation={folder}/state\nSlurmdSpoolDir={folder}/spool/%n\nSlurmctldPidFile={folder}/control.pid\n\
             SlurmdPidFile={folder}/%n.pid\nSlurmctldLogFile={folder}/control.log\nSlurmdLogFile={folder}/%n.log\nProctrackType=proctrack/linuxproc\n\
             TaskPlugin=task/none\nMpiDefault=none\nSelectType=select/cons_tres\nGresTypes=gpu\nSlurmdParameters=config_overrides\n{}\n{}\n\
             PartitionName=main Nodes=old,new Default=YES State=UP\nPartitionName=closed Nodes=old State=DOWN\n",
            node("old", first, "p100"),
            node("new", second, "rtx5090"),
        );
        std::fs::write(cluster.0.path().join("slurm.conf"), settings).unwrap();
        std::fs::write(
            cluster.0.path().join("gres.conf"),
            "NodeName=old Name=gpu Type=p100 File=/dev/null\nNodeName=new Name=gpu Type=rtx5090 File=/dev/zero\n",
        )
        .unwrap();
        cluster.shell(
            "chmod 755 . && mkdir state spool && head -c 64 /dev/urandom > key && chmod 600 key && \
             munged --force --socket=$PWD/munge.sock --key-file=$PWD/key --pid-file=$PWD/munge.pid --log-file=$PWD/munge.log --seed-file=$PWD/seed && \
             slurmctld && slurmd -N old && slurmd -N new && for n in $(seq 60); do [ \"$(sinfo -h -p main -o %T)\" = idle ] && break; sleep 1; done",
        );
        cluster
    }

    fn shell(&self, script: &str) {
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("PATH=$PATH:/usr/sbin; {script}")])
            .env("SLURM_CONF", self.0.path().join("slurm.conf"))
            .current_dir(self.0.path());
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .unwrap();
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.shell("kill $(cat *.pid)");
        std::thread::sleep(Duration::from_secs(1));
    }
}

#[test]
fn from_a_login_node_without_a_gpu_to_jobs_on_nodes_without_a_network() {
    if !rustix::process::getuid().is_root()
        || ["slurmctld", "slurmd", "munged", "srun"]
            .iter()
            .any(|program| which(program).is_none())
    {
        return skipped("the cluster, which takes root and Slurm");
    }
    let (cluster, server) = (Cluster::start(), torch_history("2.14.1"));
    let mut project = Project::new(&server, include_str!("../../examples/cluster/gpuenv.toml"));
    project
        .write(
            "train.sbatch",
            include_str!("../../examples/cluster/train.sbatch"),
        )
        .write("train.py", include_str!("../../examples/cluster/train.py"));
    project
        .set("SLURM_CONF", cluster.0.path().join("slurm.conf"))
        .set("STAND_IN_old", "570.86.15;Tesla P100-PCIE-16GB=6.0")
        .set("STAND_IN_new", "580.65.06;NVIDIA GeForce RTX 5090=12.0");
    project
        .unprivileged(65534)
        .run("detect --slurm")
        .ok()
        .says("Tesla P100")
        .says("RTX 5090");
    project
        .run("detect --slurm --probe --partition closed --timeout 2")
        .exits(3)
        .says("did not start within 2 s");
    assert_eq!(project.shell("squeue -h -t pending").ok().stdout, "");
    project
        .run("detect --slurm --probe --save")
        .ok()
        .says("570.86.15")
        .says("580.65.06");
    project
        .shell("gpuenv resolve && gpuenv mirror ../mirror")
        .ok();
    server.stop();
    let mirror = project.path("../mirror");
    project
        .set("GPUENV_MIRROR", mirror)
        .shell("rm -r ../home/.cache && gpuenv install --all-targets --locked --offline")
        .ok();
    for (kind, build) in [
        ("p100", "torch 2.14.1+cu126\n"),
        ("rtx5090", "torch 2.14.1\n"),
    ] {
        assert_eq!(
            project
                .shell(&format!(
                    "srun --gres=gpu:{kind}:1 gpuenv run python train.py"
                ))
                .ok()
                .stdout,
            build
        );
    }
    project
        .shell("sbatch --wait -o job.out --gres=gpu:p100:1 train.sbatch && cat job.out")
        .ok()
        .says("torch 2.14.1+cu126");
    project
        .set("STAND_IN_old", "470.57.02;Tesla K80=3.7")
        .shell("srun --gres=gpu:p100:1 gpuenv run true")
        .exits(1)
        .says("none of the lock's targets runs on Tesla K80");
}

#[test]
fn no_slurm_and_an_unknown_gpu_type_name_the_next_step() {
    let mut project = Project::new(&Server::new(), "");
    let bin = project.path("../bin");
    let alone = format!("PATH={} gpuenv detect --slurm", bin.display());
    project
        .shell(&alone)
        .exits(3)
        .says("Slurm is not on this machine");
    project.script(
        "../bin/sinfo",
        "echo 'gpu*|gpu:a100:4(S:0-1),gpu:nv:2'; echo 'cpu|(null)'",
    );
    project
        .run("detect --slurm --save --driver 550")
        .exits(2)
        .says("`nv` is not a GPU")
        .says("--probe");
    assert_eq!(
        project.read("gpuenv.toml"),
        "[targets.a100]\ngpus = [\"A100\"]\ndriver = \"550\"\n"
    );
    project.script(
        "../bin/srun",
        "echo \"$@\" >> asked; while [ \"${1#--}\" != \"$1\" ]; do shift; done; exec \"$@\"",
    );
    project
        .on("550.54.14;Tesla T4=7.5")
        .run("detect --slurm --probe --account lab")
        .ok()
        .says("Tesla T4");
    assert!(
        project
            .read("asked")
            .contains("--gres=gpu:nv:1 --partition=gpu --account=lab")
    );
}

const TARGETS: &str = "dependencies = ['torch']\n[targets.a]\ngpus = ['p100']\ndriver = '570'\n[targets.b]\ngpus = ['v100']\ndriver = '570'\n[targets.c]\ngpus = ['5090']\ndriver = '580'\n";

#[test]
fn targets_with_one_solution_share_an_environment_and_fifty_jobs_start_at_once() {
    let server = torch_history("2.14.1");
    let mut project = Project::new(&server, TARGETS);
    project.run("install").exits(2).says("--all-targets");
    project
        .run("install --all-targets")
        .ok()
        .says("in the same environment as a");
    assert_eq!(
        project
            .shell("ls -d .gpuenv/*/gen-*")
            .stdout
            .lines()
            .count(),
        2
    );
    let job =
        "gpuenv run python -c 'import sys, torch; sys.stdout.write(torch.__version__ + chr(10))'";
    let ran = project
        .on("570.86.15;Tesla V100=7.0")
        .shell(&format!(
            "for n in $(seq 50); do {job} & done; gpuenv add numpy >&2; gpuenv install --all-targets >&2; wait"
        ))
        .ok();
    assert_eq!(ran.stdout, "2.14.1+cu126\n".repeat(50));
}

#[test]
fn a_mirror_holds_all_that_the_lock_needs_and_pip_can_read_it() {
    let server = torch_history("2.14.1");
    server.add(&backend());
    publish(&server, "old", &[], "");
    server.put(
        "/elsewhere/far-1-py3-none-any.whl",
        Wheel::new("far 1").bytes(),
    );
    let mut project = Project::new(&server, "");
    commit(&project, "paper", "1");
    let needs = format!(
        "'torch', 'old', 'far @ {}/elsewhere/far-1-py3-none-any.whl', 'paper @ git+file://{}'",
        server.url,
        project.path("../repo").display()
    );
    project
        .write("gpuenv.toml", TARGETS.replace("'torch'", &needs))
        .run("mirror ../mirror")
        .ok()
        .says("the mirror lacks Python");
    let lock = project.read("gpuenv.lock");
    server.forget();
    project
        .shell("echo x >> ../mirror/simple/old/old-1.tar.gz; gpuenv mirror ../mirror --no-python")
        .ok()
        .says("Copied 1 file ");
    assert!(server.requests("torch-").is_empty());
    server.stop();

    let web = Server::new();
    for file in project.shell("cd ../mirror; find . -type f").stdout.lines() {
        web.put(
            &file[1..].replace('+', "%2B").replace("index.html", ""),
            std::fs::read(project.path("../mirror").join(file)).unwrap(),
        );
    }
    web.inject(|_| Some(Fault::NoRanges));
    project
        .set("GPUENV_MIRROR", &web.url)
        .shell("rm -rf ../home/.cache ../repo; gpuenv install --target a --locked")
        .ok();
    assert_eq!(
        project
            .set("GPUENV_TARGET", "a")
            .python("import torch, old, far, paper; print(torch.__version__)"),
        "2.14.1+cu126"
    );
    assert_eq!(project.read("gpuenv.lock"), lock);
    project
        .shell(&format!(
            "python3 -m pip download --no-deps -i {}/whl/cu126 torch",
            web.url
        ))
        .ok()
        .says("2.14.1+cu126");
    web.remove_all("/files/");
    web.remove_all("/simple/torch/");
    project
        .run("install --target c")
        .exits(3)
        .says("lacks torch-2.14.1-")
        .says("gpuenv mirror");
}

#[test]
fn an_interrupted_mirror_resumes() {
    let server = index([Wheel::new("big 1").file("big/data", vec![7; 8 << 20])]);
    let mut project = Project::needing(&server, "big");
    project.set("GPUENV_HTTP_RETRIES", "0").run("resolve").ok();
    server.forget();
    let is_rest = |range: &String| !range.starts_with("bytes=0-");
    server.inject(move |request| {
        Some(if request.headers.get("range").is_some_and(is_rest) {
            Fault::Status(503, String::new())
        } else {
            Fault::CutAfter(5 << 20)
        })
    });
    project
        .run("mirror m --no-python")
        .exits(3)
        .says("the next run goes on");
    server.inject(|_| None);
    project.run("mirror m --no-python").ok();
    assert!(server.sent() < 9 << 20);
    project
        .write("mine/simple/x", "")
        .run("mirror mine")
        .exits(2)
        .says("did not make it");
}

#[test]
fn a_sites_mirror_keeps_variants_apart_and_outlives_a_nightly() {
    let server = torch_history("1.9.0");
    server.add_variant(
        "nightly/cu111",
        &torch("1.10.0.dev20210701+cu111", "11.1", "60 70 80 86"),
    );
    let site = Project::new(&server, "");
    site.run("mirror m torch torchvision --variant cu102 --variant cu111 --python 3.8 --no-python")
        .ok();
    site.run("mirror m torch --variant nightly --python 3.8 --no-python")
        .ok();
    for (gpu, pins) in [
        ("p100", "numpy 1.26.4, torch 1.9.0, torchvision 0.10.0"),
        (
            "3090",
            "numpy 1.26.4, torch 1.9.0+cu111, torchvision 0.10.0+cu111",
        ),
    ] {
        let mut user = Project::needing(&Server::new(), "torchvision");
        assert_eq!(
            user.set("GPUENV_MIRROR", site.path("m"))
                .resolved(&format!("--gpu {gpu} --driver 470 --python 3.8")),
            pins
        );
    }

    let mut user = Project::new(
        &server,
        "[targets.edge]\ngpus = ['3090']\ndriver = '470'\nchannel = 'nightly'\n[targets.ci]\ngpus = []\n[groups]\ndev = ['numpy']\ngpu = ['torch']",
    );
    server.add(&torch("1.9.1", "10.2", "60"));
    user.shell("gpuenv resolve && rm -r ../home/.cache").ok();
    server.remove_all("nightly");
    user.run("install --target edge --group gpu")
        .exits(3)
        .says("has vanished")
        .says("--upgrade torch");
    user.run("install --target ci --group gpu").ok();
    user.set("GPUENV_MIRROR", site.path("m"))
        .run("install --target edge --group gpu")
        .ok();
}

#[test]
fn a_missing_python_is_fetched_checked_and_mirrored() {
    let (server, minor) = (index([Wheel::new("a 1")]), python_minor());
    let mut project = Project::new(
        &server,
        &format!("python = '3.{minor}'\ndependencies = ['a']"),
    );
    let pack = "import os, sys, tarfile\nlib = os.path.dirname(os.__file__)\nname = os.path.basename(lib)\n\
        wanted = lambda m: None if any(part in m.name for part in ['/test', '__pycache__', '-packages', 'config-', 'sitecustomize']) else m\n\
        with tarfile.open('python.tar.gz', 'w:gz', compresslevel=1, dereference=True) as archive:\n\
        \x20   archive.add(sys.executable, 'python/bin/' + name)\n\
        \x20   archive.add(lib, 'python/lib/' + name, filter=wanted)\nprint('%d.%d.%d' % sys.version_info[:3], end='')";
    let version = project
        .write("pack.py", pack)
        .shell("python3 pack.py")
        .ok()
        .stdout;
    let (archive, machine) = (
        std::fs::read(project.path("python.tar.gz")).unwrap(),
        std::env::consts::ARCH,
    );
    project.write(
        "../catalog/pythons.toml",
        format!(
            "root = '{}/python'\n[[pythons]]\nversion = '{version}'\nrelease = '1'\nsha256.linux-{machine} = '{}'",
            server.url,
            sha256(&archive)
        ),
    );
    let path = format!(
        "/python/1/cpython-{version}%2B1-{machine}-unknown-linux-gnu-install_only_stripped.tar.gz"
    );
    let catalog = project.path("../catalog");
    project
        .set("GPUENV_CATALOG", catalog)
        .unset("GPUENV_PYTHON_MIRROR")
        .set("PATH", "/nonexistent");
    project.run("python list").ok().says("can be fetched");
    project
        .shell("GPUENV_PYTHON_DOWNLOADS=0 gpuenv install")
        .exits(3)
        .says("downloads of Python are off");
    server.put(&path, "other bytes");
    project.run("install").exits(3).says("sha256");
    server.put(&path, archive);
    project.run("mirror ../mirror").ok().never_says("lacks");
    server.stop();
    let mirror = project.path("../mirror");
    project
        .set("GPUENV_MIRROR", mirror)
        .run("install")
        .ok()
        .says("Fetching Python");
    assert!(
        project
            .python("import a, os; print(os.__file__)")
            .contains(".local/share/gpuenv/python/cpython-")
    );
    project
        .run(&format!("python install 3.{minor}"))
        .ok()
        .never_says("Fetching");
}

#[test]
fn scratch_holds_everything_and_a_purge_is_repaired() {
    let server = index([Wheel::new("a 1").file("a/data", "x")]);
    let project = Project::needing(&server, "a");
    project
        .write(
            "../home/.config/gpuenv/config.toml",
            format!(
                "cache-dir = '{0}/cache'\nenv-root = '{0}/envs'",
                project.path("../scratch").display()
            ),
        )
        .run("install")
        .ok();
    assert!(!project.path(".gpuenv").exists() && !project.path("../home/.cache").exists());
    for purge in [
        "find ../scratch -name data -delete",
        "find ../scratch -type f -delete",
        "rm -r ../scratch",
    ] {
        project
            .shell(&format!("{purge}; gpuenv install"))
            .ok()
            .says("installed");
        assert!(project.site().join("a/data").exists());
    }
    project
        .shell("rm -r ../scratch; gpuenv run true")
        .exits(1)
        .says("purged");
}

#[test]
fn a_sites_read_only_cache_is_used_before_the_users_own() {
    let server = index([Wheel::new("a 1")]);
    let (site, mut user) = (
        Project::needing(&server, "a"),
        Project::needing(&server, "a"),
    );
    site.shell("gpuenv install && chmod -R a+rX ..").ok();
    user.write("gpuenv.lock", site.read("gpuenv.lock"));
    user.set("GPUENV_SHARED_CACHES", site.path("../home/.cache/gpuenv"))
        .unprivileged(65534);
    server.forget();
    user.run("install").ok();
    assert!(server.requests("a-1").is_empty());
    assert_eq!(user.python("import a; print(a.__version__)"), "1");
}
