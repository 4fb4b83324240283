//! Which of one release's builds suits a target best.

use crate::cuda::{Driver, Toolkit};
use crate::model::{BuildInfo, File, Hardware, IndexName, Rules, Verdict};

/// The greater rank is the better build. The fields stand in order of weight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    is_wheel: bool,
    /// A CPU build for a CPU target, or any other build for a GPU.
    is_right_kind: bool,
    /// All of it runs, with no PTX to compile first.
    is_native: bool,
    has_no_advisory: bool,
    /// Its toolkit can compile for each of the target's GPUs.
    toolkit_knows_gpus: bool,
    /// The driver is as new as its toolkit, and does not merely tolerate it.
    driver_supports_toolkit: bool,
    /// The default index's build, or for a CPU target, the one that is labelled for CPUs.
    is_usual_build: bool,
    toolkit: Option<Toolkit>,
}

impl Rank {
    pub(super) fn of(
        info: &BuildInfo,
        file: Option<&File>,
        verdict: &Verdict,
        rules: &Rules,
        hardware: &Hardware,
    ) -> Self {
        let BuildInfo { build, facts, .. } = info;
        let is_right_kind = if hardware.is_cpu() {
            !facts.uses_cuda()
        } else {
            !build.is_labelled_cpu()
        };
        let is_usual_build = if hardware.is_cpu() && rules.for_package(&build.name).pytorch_index {
            build.is_labelled_cpu()
        } else {
            matches!(build.index, IndexName::Default | IndexName::Installed)
        };
        let toolkit = if hardware.is_cpu() {
            None
        } else {
            facts.toolkit
        };
        let driver_supports_toolkit = match (toolkit, hardware.driver) {
            (Some(toolkit), Some(driver)) => driver.at_least(Driver::for_level(toolkit)),
            _ => true,
        };
        let mut advisories =
            rules.advisories_for(&build.name, &build.version, facts.toolkit, hardware);
        Self {
            is_wheel: file.is_some_and(|file| file.wheel.is_some()),
            is_right_kind,
            is_native: matches!(verdict, Verdict::Native | Verdict::Cpu),
            has_no_advisory: advisories.next().is_none(),
            toolkit_knows_gpus: toolkit
                .is_none_or(|toolkit| hardware.capabilities().all(|gpu| toolkit.knows(gpu))),
            driver_supports_toolkit,
            is_usual_build,
            toolkit,
        }
    }

    /// Does it suit the target so well that no other variant of the release could do better?
    pub fn is_ideal(self) -> bool {
        self.is_right_kind
            && self.is_native
            && self.has_no_advisory
            && self.toolkit_knows_gpus
            && self.driver_supports_toolkit
    }
}
