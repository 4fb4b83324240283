//! The flags that describe a machine: `--gpu`, `--driver` and the rest.

use std::fmt::Display;

use crate::context::Context;
use crate::cuda::Driver;
use crate::error::{Error, Result};
use crate::machine;
use crate::model::{Glibc, Gpu, Platform, PythonRequest, distinct_gpus};
use crate::text::shell_quote;

/// The flags that describe a machine in place of detection.
#[derive(Debug, Clone, Default)]
pub struct TargetFlags {
    pub gpus: Vec<String>,
    pub driver: Option<Driver>,
    pub python: Option<PythonRequest>,
    pub glibc: Option<Glibc>,
    pub platform: Option<Platform>,
    pub cpu: bool,
    pub command: FlagsOf,
}

/// The command with which a hint repeats the flags.
#[derive(Debug, Clone, Copy, Default)]
pub enum FlagsOf {
    #[default]
    Resolve,
    Run,
}

impl TargetFlags {
    /// Was any of them given?
    pub fn any(&self) -> bool {
        !self.words().is_empty()
    }

    /// The flags as they would be typed in a shell, each with its value: `--gpu 'RTX 3090'`.
    pub fn words(&self) -> Vec<String> {
        let mut words = Vec::new();
        if let Some(python) = &self.python {
            words.push(spell("python", python));
        }
        for gpu in &self.gpus {
            words.push(spell("gpu", gpu));
        }
        if self.cpu {
            words.push("--cpu".to_owned());
        }
        if let Some(driver) = self.driver {
            words.push(spell("driver", driver));
        }
        if let Some(glibc) = self.glibc {
            words.push(spell("glibc", glibc));
        }
        if let Some(platform) = self.platform {
            words.push(spell("platform", platform));
        }
        words
    }

    /// The whole command, with the flags.
    pub fn command_line(&self) -> String {
        let flags = self.words().join(" ");
        match self.command {
            FlagsOf::Resolve => format!("gpuenv resolve {flags}"),
            FlagsOf::Run => format!("gpuenv run {flags} …"),
        }
    }

    /// The platform that was named, else this machine's.
    pub fn platform(&self) -> Platform {
        self.platform.unwrap_or_else(machine::platform)
    }

    /// The kinds of GPU that were named. `--cpu` and a platform without CUDA name an empty list,
    /// and `None` means that the flags leave the GPUs open.
    pub fn named_gpus(&self, context: &Context) -> Result<Option<Vec<Gpu>>> {
        Ok(self.gpus_as_typed(context)?.map(distinct_gpus))
    }

    /// Like [`Self::named_gpus`], with one GPU for each `--gpu`, in their order.
    pub(super) fn gpus_as_typed(&self, context: &Context) -> Result<Option<Vec<Gpu>>> {
        let lacks_cuda = self.platform.is_some_and(|platform| !platform.is_linux());
        if self.gpus.is_empty() {
            return Ok((self.cpu || lacks_cuda).then(Vec::new));
        }
        if lacks_cuda {
            return Err(Error::usage(
                "macOS has no CUDA, so --gpu does not go with that platform",
            ));
        }
        let table = context.catalog()?.gpus()?;
        let gpus = self.gpus.iter().map(|name| table.find(name));
        Ok(Some(gpus.collect::<Result<_>>()?))
    }
}

fn spell(flag: &str, value: impl Display) -> String {
    format!("--{flag} {}", shell_quote(&value.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::testing::{context, gpu, gpu_flags};

    #[test]
    fn words_can_be_pasted_into_a_shell() {
        let flags = TargetFlags {
            driver: Some("570".parse().unwrap()),
            ..gpu_flags(&["RTX 3090"])
        };
        assert_eq!(flags.words(), ["--gpu 'RTX 3090'", "--driver 570"]);
    }

    #[test]
    fn named_gpus_are_sorted_and_each_counts_once() {
        let named = gpu_flags(&["A100", "T4", "A100"]).named_gpus(&context());
        assert_eq!(named.unwrap(), Some(vec![gpu("T4"), gpu("A100")]));
    }

    fn on_mac(gpus: &[&str]) -> Result<Option<Vec<Gpu>>> {
        let flags = TargetFlags {
            platform: Some(Platform::MacosArm64),
            ..gpu_flags(gpus)
        };
        flags.named_gpus(&context())
    }

    #[test]
    fn macos_means_no_gpu() {
        assert_eq!(on_mac(&[]).unwrap(), Some(Vec::new()));
    }

    #[test]
    fn a_gpu_on_macos_is_an_error() {
        assert!(on_mac(&["T4"]).is_err());
    }
}
