//! The example in `examples/cluster/`, from start to end, on a real Slurm cluster on loopback.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::support::*;

const GRES_CONF: &str = "NodeName=old Name=gpu Type=p100 File=/dev/null
NodeName=new Name=gpu Type=rtx5090 File=/dev/zero
";

/// Starts the daemons, and waits up to a minute for the nodes to come up.
const START: &str = r#"
    chmod 755 . && mkdir state spool &&
    head -c 64 /dev/urandom > key && chmod 600 key &&
    munged --force --socket=$PWD/munge.sock --key-file=$PWD/key --pid-file=$PWD/munge.pid \
        --log-file=$PWD/munge.log --seed-file=$PWD/seed &&
    slurmctld && slurmd -N old && slurmd -N new &&
    for n in $(seq 60); do [ "$(sinfo -h -p main -o %T)" = idle ] && break; sleep 1; done
"#;

/// The node `old` has a P100, and `new` an RTX 5090. The partition `closed` never starts a job.
struct Cluster {
    folder: tempfile::TempDir,
}

impl Cluster {
    fn start() -> Self {
        require_root();
        for program in ["slurmctld", "slurmd", "munged", "srun"] {
            require(program);
        }
        let cluster = Self {
            folder: tempfile::tempdir().unwrap(),
        };
        std::fs::write(cluster.config_path(), cluster.config()).unwrap();
        std::fs::write(cluster.folder.path().join("gres.conf"), GRES_CONF).unwrap();
        cluster.shell(START);
        cluster
    }

    fn config_path(&self) -> PathBuf {
        self.folder.path().join("slurm.conf")
    }

    fn config(&self) -> String {
        let folder = self.folder.path().display();
        let [controller_port, old_port, new_port] = free_ports();
        let node = "NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=1 RealMemory=8192";
        format!(
            "ClusterName=test\n\
             SlurmctldHost=localhost(127.0.0.1)\n\
             SlurmctldPort={controller_port}\n\
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\n\
             SlurmUser=root\n\
             AuthInfo=socket={folder}/munge.sock\n\
             StateSaveLocation={folder}/state\n\
             SlurmdSpoolDir={folder}/spool/%n\n\
             SlurmctldPidFile={folder}/control.pid\n\
             SlurmdPidFile={folder}/%n.pid\n\
             SlurmctldLogFile={folder}/control.log\n\
             SlurmdLogFile={folder}/%n.log\n\
             ProctrackType=proctrack/linuxproc\n\
             TaskPlugin=task/none\n\
             MpiDefault=none\n\
             SelectType=select/cons_tres\n\
             GresTypes=gpu\n\
             SlurmdParameters=config_overrides\n\
             NodeName=old {node} Port={old_port} Gres=gpu:p100:1\n\
             NodeName=new {node} Port={new_port} Gres=gpu:rtx5090:1\n\
             PartitionName=main Nodes=old,new Default=YES State=UP\n\
             PartitionName=closed Nodes=old State=DOWN\n"
        )
    }

    fn shell(&self, script: &str) {
        Command::new("sh")
            .args(["-c", &format!("PATH=$PATH:/usr/sbin; {script}")])
            .env("SLURM_CONF", self.config_path())
            .current_dir(self.folder.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .unwrap();
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.shell("kill $(cat *.pid)");
        // The daemons write their state as they exit, so the folder must outlive them.
        std::thread::sleep(Duration::from_secs(1));
    }
}

#[test]
#[ignore = "needs root and Slurm"]
fn a_login_node_without_a_gpu_prepares_jobs_for_nodes_without_a_network() {
    let cluster = Cluster::start();
    let server = torch_history("2.14.1");
    let mut project = example_on_the_login_node(&server, &cluster);

    detect_lists_the_gpu_types(&project);
    a_probe_that_never_starts_is_cancelled(&project);
    probes_find_the_drivers_and_save_the_targets(&project);
    project
        .shell("gpuenv resolve && gpuenv mirror ../mirror")
        .ok();
    server.stop();
    all_targets_install_from_the_mirror(&mut project);
    srun_gets_the_build_for_its_node(&project);
    the_batch_script_runs(&project);
    a_node_that_suits_no_target_is_refused(&mut project);
}

fn example_on_the_login_node(server: &Server, cluster: &Cluster) -> Project {
    let manifest = include_str!("../../../examples/cluster/gpuenv.toml");
    let batch_script = include_str!("../../../examples/cluster/train.sbatch");
    let program = include_str!("../../../examples/cluster/train.py");
    let mut project = Project::new(server, manifest);
    project
        .write("train.sbatch", batch_script)
        .write("train.py", program);
    project
        .set("SLURM_CONF", cluster.config_path())
        .set("STAND_IN_old", "570.86.15;Tesla P100-PCIE-16GB=6.0")
        .set("STAND_IN_new", "580.65.06;NVIDIA GeForce RTX 5090=12.0")
        .unprivileged(NOBODY);
    project
}

fn detect_lists_the_gpu_types(project: &Project) {
    project
        .run("detect --slurm")
        .ok()
        .says("Tesla P100")
        .says("RTX 5090");
}

fn a_probe_that_never_starts_is_cancelled(project: &Project) {
    project
        .run("detect --slurm --probe --partition closed --timeout 2")
        .exits(3)
        .says("did not start within 2 s");
    assert_eq!(project.shell("squeue -h -t pending").ok().stdout, "");
}

fn probes_find_the_drivers_and_save_the_targets(project: &Project) {
    project
        .run("detect --slurm --probe --save")
        .ok()
        .says("570.86.15")
        .says("580.65.06");
}

fn all_targets_install_from_the_mirror(project: &mut Project) {
    project
        .set_path("GPUENV_MIRROR", "../mirror")
        .shell("rm -r ../home/.cache && gpuenv install --all-targets --locked --offline")
        .ok();
}

fn srun_gets_the_build_for_its_node(project: &Project) {
    for (kind, build) in [
        ("p100", "torch 2.14.1+cu126\n"),
        ("rtx5090", "torch 2.14.1\n"),
    ] {
        let job = format!("srun --gres=gpu:{kind}:1 gpuenv run python train.py");
        assert_eq!(project.shell(&job).ok().stdout, build);
    }
}

fn the_batch_script_runs(project: &Project) {
    project
        .shell("sbatch --wait -o job.out --gres=gpu:p100:1 train.sbatch && cat job.out")
        .ok()
        .says("torch 2.14.1+cu126");
}

fn a_node_that_suits_no_target_is_refused(project: &mut Project) {
    project
        .set("STAND_IN_old", "470.57.02;Tesla K80=3.7")
        .shell("srun --gres=gpu:p100:1 gpuenv run true")
        .exits(1)
        .says("none of the lock's targets runs on Tesla K80");
}
