//! A site's mirror, which has no lock: requirements are solved for each variant and each Python.

use std::fmt;
use std::str::FromStr;

use super::contents::MirrorContents;
use crate::build::BuildRequest;
use crate::context::Context;
use crate::cuda::{Capability, Toolkit};
use crate::dispatch::BuildDispatch;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, Gpu, Hardware, Policy, PythonVersion, Target, Variant};
use crate::resolver::{Origins, locked_packages};
use crate::solve::{Preferences, SolverTask};
use crate::target::{FlagOverlay, TargetFlags};

/// `cu111`, `cpu`, `nightly` or `nightly/cu126`. The default leaves the choice to the solver.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct VariantSpec {
    nightly: bool,
    variant: Option<Variant>,
}

impl VariantSpec {
    fn toolkit(self) -> Option<Toolkit> {
        self.variant.and_then(Variant::toolkit)
    }
}

impl FromStr for VariantSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let Some(rest) = text.strip_prefix("nightly") else {
            return Ok(Self {
                nightly: false,
                variant: Some(text.parse()?),
            });
        };
        let variant = match rest.trim_start_matches('/') {
            "" => None,
            variant => Some(variant.parse()?),
        };
        Ok(Self {
            nightly: true,
            variant,
        })
    }
}

/// As a sentence names it: `nightly cu126`, `nightly builds`.
impl fmt::Display for VariantSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nightly {
            f.write_str("nightly ")?;
        }
        match self.variant {
            Some(variant) => write!(f, "{variant}"),
            None => f.write_str("builds"),
        }
    }
}

/// What a site's users will resolve against.
pub struct Site {
    /// They are solved together.
    pub requirements: Vec<Dependency>,
    /// With none, the solver chooses one.
    pub variants: Vec<VariantSpec>,
    /// With none, the Python on `PATH`.
    pub pythons: Vec<PythonVersion>,
    pub flags: TargetFlags,
}

impl Site {
    pub(super) fn contents(
        &self,
        context: &Context,
        dispatch: &BuildDispatch,
    ) -> Result<MirrorContents> {
        for origin in self
            .requirements
            .iter()
            .filter_map(|typed| typed.origin.as_ref())
        {
            context.written_origins.add(origin);
        }
        let pythons = self.pythons_or_default(context)?;
        let variants = if self.variants.is_empty() {
            &[VariantSpec::default()]
        } else {
            self.variants.as_slice()
        };
        let mut contents = MirrorContents::default();
        for &variant in variants {
            for &python in &pythons {
                let target = Target {
                    name: Target::LOCAL.into(),
                    hardware: self.hardware(context, variant)?,
                    python,
                };
                self.add_solution(&mut contents, dispatch, target, variant)?;
            }
        }
        Ok(contents)
    }

    fn pythons_or_default(&self, context: &Context) -> Result<Vec<PythonVersion>> {
        if !self.pythons.is_empty() {
            return Ok(self.pythons.clone());
        }
        match context.python_finder()?.on_path() {
            Some(python) => Ok(vec![python.version.without_patch()]),
            None => Err(Error::usage(
                "name the Python that the mirror is for: --python 3.12",
            )),
        }
    }

    fn hardware(&self, context: &Context, variant: VariantSpec) -> Result<Hardware> {
        let gpus = if variant.variant == Some(Variant::Cpu) {
            Vec::new()
        } else {
            let named = self.flags.named_gpus(context)?;
            named.unwrap_or_else(|| vec![typical_gpu(variant.toolkit())])
        };
        Ok(FlagOverlay::with_gpus(&self.flags, gpus).for_mirror())
    }

    fn add_solution(
        &self,
        contents: &mut MirrorContents,
        dispatch: &BuildDispatch,
        target: Target,
        variant: VariantSpec,
    ) -> Result<()> {
        let python = target.python;
        let resolver = dispatch.resolver();
        let candidates = resolver.candidates(Origins::new(&target, &self.requirements)?);
        let policy = Policy {
            nightly: variant.nightly,
            cuda: variant.toolkit(),
            ..Policy::default()
        };
        let requirements = self
            .requirements
            .iter()
            .map(|dependency| dependency.requirement.clone());
        let mut task = SolverTask::new(target, policy, requirements);
        let solution = resolver.solve(&mut task, &candidates)?.map_err(|refusal| {
            let message = format!(
                "there is no solution for {variant} with Python {python}\n\n{}",
                refusal.body()
            );
            Error::refusal(ErrorCode::NoSolution, message)
        })?;
        let packages = locked_packages(&resolver, &task, &solution, &candidates)?;
        let preferences = Preferences::default();
        let request = BuildRequest::new(&task.target, &task.policy, &preferences);
        contents.add_target(dispatch, &request, packages)
    }
}

/// Stands in when no GPU is named. Every build for this toolkit has kernels for it.
fn typical_gpu(toolkit: Option<Toolkit>) -> Gpu {
    let capability = match toolkit.map(|toolkit| toolkit.major) {
        Some(..=8) => Capability::new(6, 0),
        Some(9..=10) => Capability::new(7, 5),
        _ => Capability::new(8, 0),
    };
    Gpu::unnamed(capability)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variant_is_read_with_or_without_nightly() {
        for (text, named) in [
            (" CU111 ", "cu111"),
            ("cpu", "cpu"),
            ("nightly", "nightly builds"),
            ("nightly/cu126", "nightly cu126"),
        ] {
            assert_eq!(text.parse::<VariantSpec>().unwrap().to_string(), named);
        }
    }

    #[test]
    fn an_empty_or_unknown_variant_is_refused() {
        for text in ["", "rocm6", "nightly/rocm6"] {
            assert!(text.parse::<VariantSpec>().is_err(), "{text}");
        }
    }

    #[test]
    fn an_old_toolkit_is_solved_for_a_gpu_of_its_time() {
        let capability = |toolkit: &str| typical_gpu(toolkit.parse().ok()).capability.to_string();
        assert_eq!(
            ["8.0", "10.2", "11.0"].map(capability),
            ["6.0", "7.5", "8.0"]
        );
    }
}
