//! The solver against a SAT solver, on generated registries.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Poll;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use varisat::{ExtendFormula, Lit};

use super::{CandidateSource, MetadataResponse, SolverTask, solve};
use crate::catalog::{Catalog, CatalogFiles};
use crate::cuda::{GpuCode, Toolkit};
use crate::error::Result;
use crate::model::*;

/// A host, a companion, another framework, and packages that the hardware does not touch.
const NAMES: [&str; 7] = [
    "torch",
    "torchvision",
    "jax-cuda12-pjrt",
    "a",
    "b",
    "c",
    "d",
];
const GPU_PACKAGES: usize = 3;
const TOOLKITS: [Toolkit; 3] = [
    Toolkit::new(11, 8),
    Toolkit::new(12, 1),
    Toolkit::new(12, 4),
];

/// A package, and the lowest and highest release that will do.
type Bound = (usize, u64, u64);

#[derive(Debug, Clone)]
struct Release {
    needs: Vec<Bound>,
    toolkit: usize,
    runs: bool,
}

/// By package, the releases from 1 up. `None` is one that was never made.
#[derive(Debug, Clone)]
struct Registry(Vec<Vec<Option<Release>>>);

fn bound() -> impl Strategy<Value = Bound> {
    (0..NAMES.len(), 1..=4_u64, 0..=4_u64)
        .prop_map(|(package, low, more)| (package, low, low + more))
}

fn registry() -> impl Strategy<Value = Registry> {
    let release = (
        prop::collection::vec(bound(), 0..3),
        0..TOOLKITS.len(),
        prop::bool::weighted(0.8),
    );
    let release = release.prop_map(|(needs, toolkit, runs)| Release {
        needs,
        toolkit,
        runs,
    });
    prop::collection::vec(
        prop::collection::vec(prop::option::weighted(0.9, release), 7),
        NAMES.len(),
    )
    .prop_map(Registry)
}

/// Release numbers lie above those for which the catalog adds bounds, and below those that go with any minor.
fn version(package: usize, number: u64) -> String {
    format!("{}.{number}", if package == 1 { "0.20" } else { "3.0" })
}

fn requirement(&(package, low, high): &Bound) -> Requirement {
    format!(
        "{}>={},<={}",
        NAMES[package],
        version(package, low),
        version(package, high)
    )
    .parse()
    .unwrap()
}

impl Registry {
    fn releases(&self, package: usize) -> impl Iterator<Item = (u64, &Release)> {
        (1..)
            .zip(&self.0[package])
            .filter_map(|(number, release)| Some((number, release.as_ref()?)))
    }

    /// The chosen release of each package.
    fn solve(&self, roots: &[Bound]) -> Option<BTreeMap<usize, u64>> {
        static BOOK: std::sync::LazyLock<Rules> = std::sync::LazyLock::new(|| {
            Catalog::of(CatalogFiles::BuiltIn, "".as_ref())
                .rules()
                .unwrap()
                .clone()
        });
        let gpus = vec![Gpu::unnamed("8.0".parse().unwrap())];
        let hardware = Hardware {
            gpus,
            driver: "570".parse().ok(),
            platform: Platform::default(),
            glibc: Glibc::DEFAULT,
        };
        let target = Target {
            name: "t".into(),
            hardware,
            python: PythonVersion::minor(12),
        };
        let outcome = solve(
            &SolverTask::new(target, Policy::default(), roots.iter().map(requirement)),
            &BOOK,
            self,
        )
        .unwrap();
        let solution = outcome
            .inspect_err(|refusal| {
                assert!((1..=12).contains(&refusal.lines().len()), "{refusal:?}")
            })
            .ok()?;
        Some(
            solution
                .pins
                .iter()
                .map(|pin| (position(pin.name()), pin.candidate.release.release()[2]))
                .collect(),
        )
    }

    /// Is there a valid environment, and with `exactly`, is that one valid?
    fn is_satisfiable(&self, roots: &[Bound], exactly: Option<&BTreeMap<usize, u64>>) -> bool {
        let chosen =
            |package: usize, number: u64| Lit::from_index(package * 8 + number as usize, true);
        let within = |&(package, low, high): &Bound| {
            self.releases(package)
                .filter(move |(number, _)| (low..=high).contains(number))
                .map(move |(number, _)| chosen(package, number))
        };
        let mut sat = varisat::Solver::new();
        roots
            .iter()
            .for_each(|root| sat.add_clause(&within(root).collect::<Vec<_>>()));
        let all = || {
            (0..NAMES.len()).flat_map(|package| {
                self.releases(package)
                    .map(move |(number, release)| (package, number, release))
            })
        };
        for (package, number, release) in all() {
            let this = chosen(package, number);
            release
                .needs
                .iter()
                .for_each(|need| sat.add_clause(&within(need).chain([!this]).collect::<Vec<_>>()));
            if package < GPU_PACKAGES && !release.runs {
                sat.add_clause(&[!this]);
            }
            exactly.iter().for_each(|exactly| {
                sat.add_clause(&[if exactly.get(&package) == Some(&number) {
                    this
                } else {
                    !this
                }])
            });
            for (other, other_number, theirs) in
                all().filter(|&(other, other_number, _)| (other, other_number) > (package, number))
            {
                let (ours, theirs) = (TOOLKITS[release.toolkit], TOOLKITS[theirs.toolkit]);
                let disagree = other < GPU_PACKAGES
                    && if other == 1 {
                        ours != theirs
                    } else {
                        ours.major != theirs.major
                    };
                if other == package || disagree {
                    sat.add_clause(&[!this, !chosen(other, other_number)]);
                }
            }
        }
        sat.solve().unwrap()
    }
}

fn position(name: &PackageName) -> usize {
    NAMES
        .iter()
        .position(|known| *known == name.as_str())
        .unwrap()
}

impl CandidateSource for Registry {
    fn builds(&self, _: &SolverTask, name: &PackageName) -> Poll<Result<Arc<[BuildInfo]>>> {
        let package = position(name);
        let offer = |(number, release): (u64, &Release)| {
            let version = version(package, number);
            let file = File::at(
                &"file:///".parse().unwrap(),
                &format!("{}-{version}-py3-none-any.whl", name.as_dist_info_name()),
            );
            let build = Build {
                name: name.clone(),
                version: version.parse().unwrap(),
                index: IndexName::Default,
                files: vec![Arc::new(file)],
            };
            let code = GpuCode {
                sass: if release.runs { "8.0" } else { "7.0" }.parse().unwrap(),
                ..GpuCode::default()
            };
            let libraries = vec![Library {
                code,
                ..Library::default()
            }];
            let facts = Facts {
                provenance: Provenance::Scanned,
                toolkit: Some(TOOLKITS[release.toolkit]),
                libraries,
                ..Facts::default()
            };
            BuildInfo {
                build: Arc::new(build),
                facts: Arc::new(if package < GPU_PACKAGES {
                    facts
                } else {
                    Facts::default()
                }),
                in_catalog: true,
            }
        };
        Poll::Ready(Ok(self.releases(package).map(offer).collect()))
    }

    fn metadata(
        &self,
        _: &SolverTask,
        offer: &BuildInfo,
        _: &Arc<File>,
        _: super::MetadataPurpose,
    ) -> Poll<Result<MetadataResponse>> {
        let release = self.0[position(&offer.build.name)]
            [offer.build.version.release()[2] as usize - 1]
            .as_ref()
            .unwrap();
        Poll::Ready(Ok(MetadataResponse::Metadata(Arc::new(Metadata {
            requires: release.needs.iter().map(requirement).collect(),
            requires_python: None,
        }))))
    }

    fn is_direct(&self, _: &PackageName) -> bool {
        false
    }

    fn wait(&self) {
        unreachable!("every answer is ready");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::with_cases(1500) })]

    #[test]
    fn it_finds_a_valid_solution_exactly_when_a_sat_solver_does(registry in registry(), roots in prop::collection::vec(bound(), 1..5)) {
        let solution = registry.solve(&roots);
        prop_assert_eq!(solution.is_some(), registry.is_satisfiable(&roots, None));
        prop_assert!(solution.as_ref().is_none_or(|solution| registry.is_satisfiable(&roots, Some(solution))));
        prop_assert_eq!(registry.solve(&roots), solution);
    }

    #[test]
    fn dropping_an_unused_release_leaves_a_solution(mut registry in registry(), roots in prop::collection::vec(bound(), 1..4), (package, number, _) in bound()) {
        let before = registry.solve(&roots);
        if before.as_ref().is_none_or(|solution| solution.get(&package) != Some(&number)) {
            registry.0[package][number as usize - 1] = None;
            prop_assert_eq!(registry.solve(&roots).is_some(), before.is_some());
        }
    }
}
