//! Starting a real kernel on each GPU through each framework, in a child process with a time limit.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::check_context::CheckContext;
use super::finding::{Finding, FindingCode};
use super::symptoms::{ErrorTable, ErrorText, Recognition};
use crate::error::{Error, Result};
use crate::model::PackageName;
use crate::process::{self, Finished};
use crate::progress::Progress;

const POST_A_REPORT: &str = "post the output of: gpuenv doctor --run --report";

/// One attempt to run a kernel. The fields are keys of `--json`.
#[derive(Debug, Clone)]
pub struct Trial {
    pub package: String,
    pub gpu: String,
    pub passed: bool,
}

/// Runs the catalog's `trial` script of each package on each visible GPU. The cause of a failure
/// is added to `findings`.
pub fn run_trials(
    context: &CheckContext,
    table: &ErrorTable,
    timeout: Duration,
    progress: &dyn Progress,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Trial>> {
    let python = interpreter(context)?;
    let mut trials = Vec::new();
    for package in context.importable_packages() {
        let Some(script) = &context.rules_for(package).trial else {
            continue;
        };
        let name = &package.name;
        for (number, device) in context.machine.devices.iter().enumerate() {
            if device.hidden {
                continue;
            }
            let gpu = format!(
                "GPU {number} ({})",
                device.name.as_deref().unwrap_or("unnamed")
            );
            progress.note(&format!("Starting a kernel on {gpu} through {name}"));
            let device_id = device.uuid.clone().unwrap_or_else(|| number.to_string());
            let mut command = trial_command(context, python, script, &device_id);
            let output = process::run(&mut command, timeout)?;
            if !output.succeeded() {
                let failed = FailedTrial {
                    package: name,
                    gpu: &gpu,
                    output: &output,
                    timeout,
                };
                failed.explain(table, context, findings);
            }
            trials.push(Trial {
                package: name.to_string(),
                gpu,
                passed: output.succeeded(),
            });
        }
    }
    Ok(trials)
}

/// The Python to run trials with, if they can be run at all.
fn interpreter<'a>(context: &CheckContext<'a>) -> Result<&'a Path> {
    if !context.is_this_machine || !context.machine.has_visible_device() {
        return Err(
            Error::usage("--run needs a GPU that can be seen on this machine")
                .hint("without --run, doctor says why none can"),
        );
    }
    context
        .environment
        .and_then(|environment| environment.program.as_deref())
        .ok_or_else(|| Error::usage("--run needs an environment with a Python that starts"))
}

fn trial_command(context: &CheckContext, python: &Path, script: &str, device_id: &str) -> Command {
    let mut command = Command::new(python);
    command.args(["-c", script]).current_dir("/");
    // JAX and TensorFlow would otherwise take most of the GPU's memory at their start.
    command.env("XLA_PYTHON_CLIENT_PREALLOCATE", "false");
    command.env("TF_FORCE_GPU_ALLOW_GROWTH", "true");
    // A MIG instance cannot be chosen by its GPU's number or UUID, so the user's list must stay.
    let visible_devices = context.variables.cuda_visible_devices.as_deref();
    if !visible_devices.is_some_and(|list| list.contains("MIG-")) {
        command.env("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
        command.env("CUDA_VISIBLE_DEVICES", device_id);
    }
    command
}

struct FailedTrial<'a> {
    package: &'a PackageName,
    gpu: &'a str,
    output: &'a Finished,
    timeout: Duration,
}

impl FailedTrial<'_> {
    fn explain(&self, table: &ErrorTable, context: &CheckContext, findings: &mut Vec<Finding>) {
        let subject = format!("on {}, {}", self.gpu, self.package);
        let Some(status) = self.output.status else {
            findings.push(hung(&subject, self.timeout));
            return;
        };
        let text = ErrorText {
            text: &self.output.stderr,
            lead_in: &format!("{subject} gave"),
            suspect: Some(self.package),
        };
        if text.explain(table, context, findings) == Recognition::Explained {
            return;
        }
        let last_line = self.output.last_lines(1);
        findings.push(match status.signal() {
            Some(signal) => killed(&subject, signal, &last_line),
            None => Finding::error(
                FindingCode::RunFailed,
                format!("{subject} failed: {last_line}"),
            )
            .with_fix(POST_A_REPORT),
        });
    }
}

fn hung(subject: &str, timeout: Duration) -> Finding {
    let message = format!(
        "{subject} hung for {} s. It may be compiling PTX, which can take many minutes",
        timeout.as_secs()
    );
    Finding::error(FindingCode::JitStall, message)
        .with_fix("wait for longer: gpuenv doctor --run --timeout 1800")
}

fn killed(subject: &str, signal: i32, last_line: &str) -> Finding {
    if signal == libc::SIGKILL {
        let message = format!("{subject} was killed, most likely for lack of memory");
        return Finding::error(FindingCode::MemoryLimit, message)
            .with_fix("ask for 4 GiB of memory or more; in Slurm, --mem=4G");
    }
    let message = format!("{subject} crashed with signal {signal}: {last_line}");
    Finding::error(FindingCode::RunFailed, message).with_fix(POST_A_REPORT)
}

#[cfg(test)]
mod tests {
    use std::process::ExitStatus;

    use super::*;
    use crate::doctor::testing::{Case, codes, errors};

    /// The wait status of `exit 1`.
    const EXITED_WITH_1: i32 = 1 << 8;

    fn causes(wait_status: Option<i32>, stderr: &str) -> Vec<FindingCode> {
        let output = Finished {
            status: wait_status.map(ExitStatus::from_raw),
            stdout: String::new(),
            stderr: stderr.into(),
        };
        let mut findings = Vec::new();
        let case = Case::default();
        let failed = FailedTrial {
            package: &"torch".parse().unwrap(),
            gpu: "GPU 0",
            output: &output,
            timeout: Duration::ZERO,
        };
        failed.explain(errors(), &case.context(), &mut findings);
        codes(&findings)
    }

    #[test]
    fn a_trial_that_runs_out_of_time_is_blamed_on_compiling_ptx() {
        assert_eq!(causes(None, ""), [FindingCode::JitStall]);
    }

    #[test]
    fn a_trial_that_is_killed_is_blamed_on_memory() {
        assert_eq!(causes(Some(libc::SIGKILL), ""), [FindingCode::MemoryLimit]);
    }

    #[test]
    fn a_known_error_is_reported_once_as_its_cause() {
        let found = causes(
            Some(EXITED_WITH_1),
            "CUDA error: no kernel image is available",
        );
        assert_eq!(found, [FindingCode::NoKernelImage]);
    }

    #[test]
    fn any_other_error_is_a_failed_run() {
        assert_eq!(
            causes(Some(EXITED_WITH_1), "AssertionError"),
            [FindingCode::RunFailed]
        );
    }

    #[test]
    fn a_list_of_mig_instances_is_not_overridden() {
        let mut case = Case::default();
        case.variables.cuda_visible_devices = Some("MIG-1234".into());
        let command = trial_command(&case.context(), Path::new("python"), "", "0");
        assert!(
            command
                .get_envs()
                .all(|(name, _)| name != "CUDA_VISIBLE_DEVICES")
        );
    }
}
