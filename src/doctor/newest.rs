//! For a report with GPUs and no package: the newest release of each framework that serves them.
//!
//! The answer comes from the catalog alone, so it needs no network and no Python.

use std::collections::BTreeMap;

use super::check_context::CheckContext;
use super::finding::{Finding, FindingCode, administrator_can_fix};
use crate::catalog::Catalog;
use crate::cuda::Toolkit;
use crate::error::Result;
use crate::model::{
    BuildCheck, Facts, Gpu, Hardware, JitPolicy, PackageName, Role, Rules, Verdict, Version,
};
use crate::text;

pub struct NewestRelease {
    /// The name to ask for, such as `cupy` for `cupy-cuda12x`.
    pub framework: PackageName,
    /// `None` if no release serves the GPUs.
    pub version: Option<Version>,
    pub cuda: Option<Toolkit>,
}

struct FrameworkBuild {
    package: PackageName,
    version: Version,
    facts: Facts,
}

/// The catalog's builds of the frameworks, for one platform.
pub struct FrameworkBuilds<'a> {
    context: &'a CheckContext<'a>,
    hardware: &'a Hardware,
    builds: Vec<FrameworkBuild>,
}

impl<'a> FrameworkBuilds<'a> {
    pub fn read(
        catalog: &Catalog,
        context: &'a CheckContext,
        hardware: &'a Hardware,
    ) -> Result<Self> {
        let mut builds = Vec::new();
        for package in catalog.files().packages() {
            let rules = context.rules.for_package(&package);
            if !rules.is(Role::Framework) {
                continue;
            }
            let records = catalog.builds(&package)?;
            for record in &records.builds {
                if record.platform == hardware.platform
                    && !record.version.any_prerelease()
                    && !is_historic(context.rules, &package, &record.version)
                    && let Some(facts) = records.facts_of(record)
                    // Of a framework in several packages, the one with the deciding library speaks.
                    && facts.libraries.iter().any(|library| library.name.is_empty() || rules.decides(&library.name))
                {
                    builds.push(FrameworkBuild {
                        package: package.clone(),
                        version: record.version.clone(),
                        facts,
                    });
                }
            }
        }
        Ok(Self {
            context,
            hardware,
            builds,
        })
    }

    /// For each framework, what serves all the GPUs, short of those that nothing serves.
    pub fn newest(&self) -> Vec<NewestRelease> {
        let mut hardware = self.hardware.clone();
        hardware.gpus.retain(|gpu| self.serves(gpu, self.hardware));
        let mut by_framework: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for build in &self.builds {
            let framework = self.context.rules.family_name(&build.package);
            let serving = by_framework.entry(framework).or_default();
            if !hardware.gpus.is_empty() && self.runs(build, &hardware) {
                serving.push(build);
            }
        }
        let releases = by_framework.into_iter().map(|(framework, serving)| {
            let newest = serving
                .into_iter()
                .max_by_key(|build| (&build.version, build.facts.toolkit));
            NewestRelease {
                framework: framework.clone(),
                version: newest.map(|build| build.version.clone()),
                cuda: newest.and_then(|build| build.facts.toolkit),
            }
        });
        releases.collect()
    }

    /// A finding for each GPU that no release of any framework serves.
    pub fn unserved_gpus(&self) -> Vec<Finding> {
        let gpus = self.hardware.gpus.iter();
        let unserved = gpus.filter(|gpu| !self.serves(gpu, self.hardware));
        unserved.map(|gpu| self.unserved(gpu)).collect()
    }

    fn unserved(&self, gpu: &Gpu) -> Finding {
        let mut message = format!("no release of any framework in the catalog serves {gpu}");
        if let Some(driver) = self.hardware.driver {
            message.push_str(&format!(" with driver {driver}"));
        }
        let devices = self.context.machine.devices.iter().enumerate();
        let served: Vec<_> = devices
            .filter(|(_, device)| {
                device
                    .gpu()
                    .is_some_and(|gpu| self.serves(&gpu, self.hardware))
            })
            .map(|(number, _)| number)
            .collect();
        let any_driver = Hardware {
            driver: None,
            ..self.hardware.clone()
        };
        if served.is_empty() && self.serves(gpu, &any_driver) {
            let fix = administrator_can_fix("Could you update the NVIDIA driver?");
            return Finding::error(FindingCode::DriverTooOld, message).with_fix(fix);
        }
        let fix = if served.is_empty() {
            "use another GPU, or the CPU: gpuenv install --cpu".to_owned()
        } else {
            format!(
                "export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES={}  \
                 # hides it; the numbers are nvidia-smi's",
                text::join(served, ",")
            )
        };
        Finding::error(FindingCode::NoKernelImage, message).with_fix(fix)
    }

    /// Does any build run on `gpu`, in a machine that is otherwise `hardware`?
    fn serves(&self, gpu: &Gpu, hardware: &Hardware) -> bool {
        let alone = Hardware {
            gpus: vec![gpu.clone()],
            ..hardware.clone()
        };
        self.builds.iter().any(|build| self.runs(build, &alone))
    }

    fn runs(&self, build: &FrameworkBuild, hardware: &Hardware) -> bool {
        let check = BuildCheck {
            facts: &build.facts,
            rules: self.context.rules.for_package(&build.package),
            version: &build.version,
        };
        let verdict = check.verdict(hardware, JitPolicy::Deny);
        matches!(verdict, Verdict::Native | Verdict::Jit { .. })
    }
}

fn is_historic(rules: &Rules, package: &PackageName, version: &Version) -> bool {
    let mut members = rules.families.values().flat_map(|family| &family.members);
    members.any(|member| {
        member.historic && member.package == *package && member.releases.contains(version)
    })
}
