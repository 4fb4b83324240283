//! Which of a build's files to install on the target, or why none will do.

use std::sync::Arc;

use jiff::Timestamp;
use uv_distribution_filename::BuildTag;
use uv_platform_tags::{TagCompatibility, TagPriority, Tags};

use super::rejection::Rejection;
use crate::model::{
    Build, BuildInfo, File, Glibc, IncompatibleBuild, IndexName, PackageName, VersionSpecifiers,
};
use crate::solve::problem::Problem;
use crate::solve::task::SolverTask;

pub struct FileChoice {
    /// Beside a rejection, this is a file that nearly suits, if there is one.
    pub file: Option<Arc<File>>,
    pub rejection: Option<Rejection>,
}

/// Chooses files for the builds of one package.
pub struct FileChooser<'a> {
    task: &'a SolverTask,
    tags: &'a Tags,
    builds: &'a [BuildInfo],
    /// Such a package is not built from source merely because it lacks a wheel for the target.
    ships_gpu_wheels: bool,
    /// The manifest's `==` pins, which may take a yanked file.
    pins: Vec<VersionSpecifiers>,
    must_build: bool,
}

/// The greater rank is the better wheel. The fields stand in order of weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct WheelRank<'a> {
    is_allowed: bool,
    has_no_variant_label: bool,
    tag_priority: TagPriority,
    build_tag: Option<&'a BuildTag>,
}

impl<'a> FileChooser<'a> {
    pub fn new(
        problem: &Problem<'a>,
        tags: &'a Tags,
        name: &PackageName,
        builds: &'a [BuildInfo],
    ) -> Self {
        let task = problem.task;
        let package_rules = problem.rules.for_package(name);
        let platform = task.target.hardware.platform;
        let has_gpu_wheel = |info: &BuildInfo| {
            // Where none of upstream's wheels fits, the package is built as it is without them.
            info.build.index != IndexName::Prebuilt
                && info.facts.uses_cuda()
                && info
                    .build
                    .files
                    .iter()
                    .any(|file| file.is_for(platform) && !file.yanked)
        };
        Self {
            task,
            tags,
            builds,
            ships_gpu_wheels: package_rules.role.is_some() || builds.iter().any(has_gpu_wheel),
            pins: problem.pins_on(name),
            must_build: problem.must_build(name),
        }
    }

    pub fn choose(&self, build: &Build) -> FileChoice {
        let is_direct = build.index == IndexName::Direct;
        let must_build = self.must_build && !is_direct;
        let mut wheel = None;
        if !must_build {
            wheel = self.best_wheel(build);
            if let Some(file) = wheel
                && self.objection(build, file).is_none()
            {
                return FileChoice {
                    file: Some(file.clone()),
                    rejection: None,
                };
            }
            // This comes before the source archive. Compiling NumPy because its wheel needs a
            // newer glibc helps nobody, where an older release has a wheel that runs.
            if let Some(choice) = self.wheel_for_newer_glibc(build) {
                return choice;
            }
        }
        if (is_direct || must_build || !self.ships_gpu_wheels)
            && let Some(choice) = self.best_source_archive(build)
        {
            return choice;
        }
        let rejection = if build.files.iter().all(|file| self.is_too_new(build, file)) {
            Some(Rejection::TooNew)
        } else if let Some(file) = wheel {
            self.objection(build, file)
        } else if must_build {
            Some(Rejection::NoSource)
        } else {
            Some(self.missing_wheel(build))
        };
        FileChoice {
            file: None,
            rejection,
        }
    }

    /// The best wheel whose tags suit the target, even if there is an objection to it.
    fn best_wheel<'b>(&self, build: &'b Build) -> Option<&'b Arc<File>> {
        let (file, _) = build
            .files
            .iter()
            .filter_map(|file| Some((file, self.wheel_rank(build, file)?)))
            .max_by(|(_, left), (_, right)| left.cmp(right))?;
        Some(file)
    }

    /// `None` unless the file is a wheel whose tags suit the target.
    fn wheel_rank<'f>(&self, build: &Build, file: &'f File) -> Option<WheelRank<'f>> {
        let wheel = file.wheel.as_ref()?;
        let TagCompatibility::Compatible(tag_priority) = wheel.compatibility(self.tags) else {
            return None;
        };
        Some(WheelRank {
            is_allowed: self.objection(build, file).is_none(),
            has_no_variant_label: file.variant_label().is_none(),
            tag_priority,
            build_tag: wheel.build_tag(),
        })
    }

    /// Of the wheels that would suit but for the target's glibc, the one that asks the least.
    fn wheel_for_newer_glibc(&self, build: &Build) -> Option<FileChoice> {
        let (needs, file) = build
            .files
            .iter()
            .filter(|file| file.wheel.is_some() && self.objection(build, file).is_none())
            .filter_map(|file| Some((self.missing_glibc(file)?, file)))
            .min_by_key(|(needs, _)| *needs)?;
        let incompatibility = IncompatibleBuild::Glibc {
            needs,
            has: self.task.target.hardware.glibc,
        };
        Some(FileChoice {
            file: Some(file.clone()),
            rejection: Some(Rejection::Incompatible(incompatibility)),
        })
    }

    /// The glibc that a wheel needs, if that alone keeps it from the target.
    fn missing_glibc(&self, file: &File) -> Option<Glibc> {
        let wheel = file.wheel.as_ref()?;
        let hardware = &self.task.target.hardware;
        let needs = file.glibc()?;
        if needs <= hardware.glibc || !file.is_for(hardware.platform) {
            return None;
        }
        let suits_python = wheel.python_tags().iter().any(|&python| {
            let mut abis = wheel.abi_tags().iter();
            abis.any(|&abi| self.tags.is_compatible_abi(python, abi))
        });
        suits_python.then_some(needs)
    }

    /// Prefers an archive to which there is no objection, and then a `.tar.gz`.
    fn best_source_archive(&self, build: &Build) -> Option<FileChoice> {
        let file = build
            .files
            .iter()
            .filter(|file| file.wheel.is_none())
            .min_by_key(|file| {
                let has_objection = self.objection(build, file).is_some();
                (has_objection, !file.name.ends_with(".gz"))
            })?;
        // `no-build` spares the user's own folder, which can be locked without running anything
        // if its metadata is static.
        let is_forbidden =
            self.task.policy.no_build.contains(&build.name) && build.index != IndexName::Direct;
        let rejection = match self.objection(build, file) {
            None if is_forbidden => Some(Rejection::NoBuild),
            objection => objection,
        };
        Some(FileChoice {
            file: Some(file.clone()),
            rejection,
        })
    }

    fn missing_wheel(&self, build: &Build) -> Rejection {
        let platform = self.task.target.hardware.platform;
        if build.files.iter().any(|file| file.is_for(platform)) {
            Rejection::NoWheelForPython
        } else {
            Rejection::NoWheelForPlatform
        }
    }

    /// What the index's listing has against a file, whatever its tags are.
    fn objection(&self, build: &Build, file: &File) -> Option<Rejection> {
        if self.is_too_new(build, file) {
            return Some(Rejection::TooNew);
        }
        if let Some(range) = &file.requires_python
            && !self.task.target.python.meets(range)
        {
            return Some(Rejection::RequiresPython(range.clone()));
        }
        if file.yanked && !self.may_be_yanked(build) {
            return Some(Rejection::Yanked);
        }
        None
    }

    fn may_be_yanked(&self, build: &Build) -> bool {
        let locked = self.task.preferences.locked.get(&build.name);
        locked.is_some_and(|locked| locked.version == build.version)
            || self.pins.iter().any(|pin| pin.contains(&build.version))
    }

    fn is_too_new(&self, build: &Build, file: &File) -> bool {
        let Some(cutoff) = self.task.policy.exclude_newer else {
            return false;
        };
        self.date(build, file).is_some_and(|date| date > cutoff.0)
    }

    /// When its first file was published.
    pub fn release_date(&self, build: &Build) -> Option<Timestamp> {
        build
            .files
            .iter()
            .filter_map(|file| self.date(build, file))
            .min()
    }

    /// When a file was published. On the PyTorch index, a nightly has its date in its version,
    /// and a variant is taken to be as old as its release (or the next) on the default index.
    fn date(&self, build: &Build, file: &File) -> Option<Timestamp> {
        if !build.index.is_pytorch() {
            return file.uploaded;
        }
        if let Some(day) = build.version.dev()
            && let Ok(date) = format!("{day}T000000Z").parse()
        {
            return Some(date);
        }
        let release = build.release();
        let counterpart = self
            .builds
            .iter()
            .map(|other| &other.build)
            .find(|other| other.index == IndexName::Default && other.version >= release)?;
        counterpart
            .files
            .iter()
            .filter_map(|file| file.uploaded)
            .min()
    }
}
