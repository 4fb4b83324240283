//! Which of the chosen wheels must be read before they are locked.
//!
//! The answer rests on the catalog, the index and the manifest, and never on what is in the cache.

use super::scanner::{Coverage, Scanner};
use crate::error::Result;
use crate::model::{IndexName, Role, Rules};
use crate::solve::{Pin, SolverTask};

#[derive(Clone, Copy)]
pub struct UnreadWheels<'a> {
    pub scanner: Scanner<'a>,
    pub rules: &'a Rules,
    pub task: &'a SolverTask,
}

impl UnreadWheels<'_> {
    pub fn must_read(&self, pin: &Pin) -> Result<bool> {
        if !self.may_have_kernels(pin) {
            return Ok(false);
        }
        let hardware = &self.task.target.hardware;
        if self.scanner.coverage() == Coverage::Every {
            return Ok(!self.scanner.has_read(pin.build(), hardware.platform));
        }
        if self.is_unmeasured_gpu_package(pin) {
            return Ok(true);
        }
        if pin.candidate.info.facts.is_measured() || hardware.is_cpu() || self.is_plain(pin) {
            return Ok(false);
        }
        // An install refuses a direct dependency whose kernels do not run, whatever it looks like.
        Ok(!pin.asked_as.is_empty() || self.shows_a_sign(pin)?)
    }

    /// Is it known to be about the GPU, so that a solution which rests on it is a guess?
    pub fn is_unmeasured_gpu_package(&self, pin: &Pin) -> bool {
        let facts = &pin.candidate.info.facts;
        if !self.may_have_kernels(pin) || facts.is_measured() {
            return false;
        }
        if self.task.target.hardware.is_cpu() {
            // All that matters without a GPU is that a companion goes with its framework.
            let must_agree = self.rules.for_package(pin.name()).is(Role::Companion)
                || self.rules.is_primary_framework(pin.name());
            return must_agree && !pin.build().is_labelled_cpu() && facts.toolkit.is_none();
        }
        facts.uses_cuda()
            || facts.built_for.is_some()
            || self
                .rules
                .looks_like_gpu(pin.name(), pin.dependencies.iter())
    }

    /// Those of a framework's pin do not count, since they can change nothing.
    fn may_have_kernels(&self, pin: &Pin) -> bool {
        let package_rules = self.rules.for_package(pin.name());
        self.task.target.hardware.platform.is_linux()
            && pin.build().index != IndexName::Installed
            && pin.file.wheel.is_some()
            && (pin.file.is_platform_wheel() || package_rules.gpu_code.is_some())
            && !package_rules.toolkit_is_version
            && !pin.framework_pin
    }

    /// People do build OpenCV and its like with CUDA, so only the public wheels count.
    fn is_plain(&self, pin: &Pin) -> bool {
        let build = pin.build();
        self.rules.signs.is_plain(&build.name)
            && build.index != IndexName::Direct
            && !build.version.is_local()
            && !pin.file.is_plain_linux_wheel()
    }

    fn shows_a_sign(&self, pin: &Pin) -> Result<bool> {
        let signs = &self.rules.signs;
        let records = self.scanner.catalog.builds(pin.name())?;
        if signs.is_in_name(pin.name()) || records.has_gpu_code() {
            return Ok(true);
        }
        let headers = self.scanner.registry.headers(pin.build(), &pin.file)?;
        Ok(headers.is_some_and(|headers| signs.is_in_description(&headers)))
    }
}
