//! The vocabulary of the tests: `registry([wheel("a 1").needs("b>=2"), wheel("b 2")])`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::task::Poll;

use crate::catalog::Catalog;
use crate::cuda::GpuCode;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Build, BuildInfo, Facts, File, Glibc, Gpu, Hardware, IndexName, Library, Metadata, PackageName,
    Platform, Policy, Provenance, PythonVersion, Requirement, Rules, Target, Version,
};
use crate::solve::solver::solve_after;
use crate::solve::{
    CandidateSource, Effort, ExplanationLine, MetadataPurpose, MetadataResponse, Outcome, Refusal,
    Solution, SolverTask, solve,
};

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let catalog = Catalog::load(None, None).unwrap();
    catalog.rules().unwrap().clone()
});

/// A task for Python 3.12, a GPU of compute capability 8.0 and driver 570.
pub fn task(roots: &[impl AsRef<str>]) -> SolverTask {
    let hardware = Hardware {
        gpus: vec![Gpu::unnamed("8.0".parse().unwrap())],
        driver: Some("570".parse().unwrap()),
        platform: Platform::default(),
        glibc: Glibc::DEFAULT,
    };
    let target = Target {
        name: "test".into(),
        hardware,
        python: PythonVersion::minor(12),
    };
    let roots = roots.iter().map(|root| requirement(root.as_ref()));
    SolverTask::new(target, Policy::default(), roots)
}

pub fn requirement(text: &str) -> Requirement {
    text.parse().unwrap()
}

pub fn name(text: &str) -> PackageName {
    text.parse().unwrap()
}

pub struct Release {
    name: PackageName,
    version: Version,
    files: Vec<File>,
    facts: Facts,
    requires: Vec<String>,
    requires_python: Option<String>,
    is_malformed: bool,
}

/// A release with one pure wheel, from a name and a version: `numpy 2.1`.
pub fn wheel(release: &str) -> Release {
    files(release, &["-py3-none-any.whl"])
}

/// A release with a file for each of these endings, such as `.tar.gz`.
pub fn files(release: &str, endings: &[&str]) -> Release {
    let (package, version) = release.split_once(' ').unwrap();
    let package = name(package);
    let page = "file:///".parse().unwrap();
    let stem = format!("{}-{version}", package.as_dist_info_name());
    Release {
        name: package,
        version: version.parse().unwrap(),
        files: endings
            .iter()
            .map(|ending| File::at(&page, &format!("{stem}{ending}")))
            .collect(),
        facts: Facts::default(),
        requires: Vec::new(),
        requires_python: None,
        is_malformed: false,
    }
}

impl Release {
    pub fn needs(mut self, requirement: &str) -> Self {
        self.requires.push(requirement.to_owned());
        self
    }

    /// Says so in its metadata only, and not in the index's listing.
    pub fn needs_python(mut self, range: &str) -> Self {
        self.requires_python = Some(range.to_owned());
        self
    }

    /// Built with this toolkit, with kernels for the GPU of [`task`].
    pub fn cuda(self, toolkit: &str) -> Self {
        self.kernels(toolkit, "8.0")
    }

    pub fn kernels(mut self, toolkit: &str, capabilities: &str) -> Self {
        let code = GpuCode {
            sass: capabilities.parse().unwrap(),
            ..GpuCode::default()
        };
        self.facts.provenance = Provenance::Scanned;
        self.facts.toolkit = Some(toolkit.parse().unwrap());
        self.facts.libraries = vec![Library {
            code,
            ..Library::default()
        }];
        self
    }

    pub fn with_facts(mut self, change: impl FnOnce(&mut Facts)) -> Self {
        change(&mut self.facts);
        self
    }

    pub fn with_listing(mut self, change: impl Fn(&mut File)) -> Self {
        for file in &mut self.files {
            change(file);
        }
        self
    }

    pub fn yanked(self) -> Self {
        self.with_listing(|file| file.yanked = true)
    }

    pub fn malformed(mut self) -> Self {
        self.is_malformed = true;
        self
    }

    fn info(&self) -> BuildInfo {
        let build = Build {
            name: self.name.clone(),
            version: self.version.clone(),
            index: IndexName::Default,
            files: self.files.iter().cloned().map(Arc::new).collect(),
        };
        BuildInfo {
            build: Arc::new(build),
            facts: Arc::new(self.facts.clone()),
            in_catalog: true,
        }
    }

    fn metadata(&self) -> MetadataResponse {
        if self.is_malformed {
            let message = format!("{} {}: malformed", self.name, self.version);
            return MetadataResponse::Unreadable(Error::input(ErrorCode::BadMetadata, message));
        }
        let requires_python = self.requires_python.as_ref();
        MetadataResponse::Metadata(Arc::new(Metadata {
            requires: self.requires.iter().map(|text| requirement(text)).collect(),
            requires_python: requires_python.map(|range| range.parse().unwrap()),
            extras: Some(Vec::new()),
        }))
    }
}

pub struct Registry {
    packages: HashMap<PackageName, Vec<Release>>,
    /// The builds whose metadata the solver has had to wait for, in order.
    pub decided: RefCell<Vec<String>>,
}

/// Each package's releases must be given oldest first.
pub fn registry(releases: impl IntoIterator<Item = Release>) -> Registry {
    let mut packages: HashMap<_, Vec<_>> = HashMap::new();
    for release in releases {
        packages
            .entry(release.name.clone())
            .or_default()
            .push(release);
    }
    Registry {
        packages,
        decided: RefCell::default(),
    }
}

impl Registry {
    pub fn solve(&self, task: &SolverTask) -> Result<Outcome> {
        solve(task, &RULES, self)
    }

    /// With the shortcuts that only a large project takes otherwise.
    pub fn solve_in_a_hurry(&self, task: &SolverTask) -> Outcome {
        solve_after(Effort::wasted(), task, &RULES, self).unwrap()
    }

    pub fn solution(&self, task: &SolverTask) -> Solution {
        self.solve(task).unwrap().unwrap()
    }

    /// The chosen builds, in order of name.
    pub fn pins(&self, task: &SolverTask) -> Vec<String> {
        let pins = self.solution(task).pins;
        pins.iter().map(|pin| pin.build().to_string()).collect()
    }

    pub fn refusal(&self, task: &SolverTask) -> Refusal {
        self.solve(task).unwrap().unwrap_err()
    }

    pub fn explanation(&self, task: &SolverTask) -> Vec<String> {
        sentences(&self.refusal(task).lines())
    }
}

pub fn sentences(lines: &[ExplanationLine]) -> Vec<String> {
    lines
        .iter()
        .map(|line| format!("{} {}", line.subject, line.predicate))
        .collect()
}

impl CandidateSource for Registry {
    fn builds(&self, _: &SolverTask, name: &PackageName) -> Poll<Result<Arc<[BuildInfo]>>> {
        let releases = self.packages.get(name).into_iter().flatten();
        Poll::Ready(Ok(releases.map(Release::info).collect()))
    }

    fn metadata(
        &self,
        _: &SolverTask,
        info: &BuildInfo,
        _: &Arc<File>,
        purpose: MetadataPurpose,
    ) -> Poll<Result<MetadataResponse>> {
        let build = &info.build;
        if purpose == MetadataPurpose::Decide {
            self.decided.borrow_mut().push(build.to_string());
        }
        let releases = &self.packages[&build.name];
        let position = releases.binary_search_by_key(&&build.version, |release| &release.version);
        Poll::Ready(Ok(releases[position.unwrap()].metadata()))
    }

    fn is_direct(&self, _: &PackageName) -> bool {
        false
    }

    fn wait(&self) {
        unreachable!("every answer is ready");
    }
}
