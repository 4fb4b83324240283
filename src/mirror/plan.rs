//! Choosing what goes into a mirror: all that a lock needs, or what a site's users will resolve against.

use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;

use crate::build::{BuildContext, BuildRequest, SourceKind};
use crate::context::Context;
use crate::cuda::Capability;
use crate::dispatch::BuildDispatch;
use crate::error::{Error, ErrorCode, Result};
use crate::mirror::directory::{MirrorDirectory, Mirrored};
use crate::model::{
    Dependency, Glibc, Gpu, Hardware, Location, Origin, Policy, PythonVersion, Target, Variant,
    Warning, WarningCode,
};
use crate::project::{LockedPackage, Manifest};
use crate::resolver::{Origins, Resolved, locked_packages, locked_preferences};
use crate::solve::{Preferences, SolverTask};
use crate::target::spec::TargetFlags;

/// `cu111`, `cpu`, `nightly` or `nightly/cu126`.
#[derive(Debug, Clone, Copy)]
pub struct VariantSpec {
    nightly: bool,
    variant: Option<Variant>,
}

impl FromStr for VariantSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let rest = text
            .strip_prefix("nightly")
            .map(|rest| rest.trim_start_matches('/'));
        Ok(Self {
            nightly: rest.is_some(),
            variant: Some(rest.unwrap_or(&text))
                .filter(|_| rest != Some(""))
                .map(str::parse)
                .transpose()?,
        })
    }
}

/// A site's mirror: these requirements, for each line and each Python.
pub struct Site {
    pub needs: Vec<Dependency>,
    pub lines: Vec<VariantSpec>,
    pub pythons: Vec<PythonVersion>,
    pub flags: TargetFlags,
}

struct Plan<'a> {
    context: &'a Context,
    session: &'a BuildDispatch<'a>,
    packages: Vec<LockedPackage>,
    pythons: BTreeSet<(PythonVersion, crate::model::Platform)>,
    warnings: Vec<Warning>,
}

pub fn mirror(
    context: &Context,
    folder: &Path,
    site: Option<&Site>,
    with_python: bool,
    resolve: impl FnOnce(&Manifest) -> Result<Resolved>,
) -> Result<(Mirrored, Vec<Warning>)> {
    let manifest = if site.is_some() {
        context.manifest().ok()
    } else {
        Some(context.manifest()?)
    };
    let (tree, session) = (
        MirrorDirectory::open(folder)?,
        BuildDispatch::new(context, manifest.as_ref())?,
    );
    let mut plan = Plan {
        context,
        session: &session,
        packages: Vec::new(),
        pythons: BTreeSet::new(),
        warnings: Vec::new(),
    };
    match (site, &manifest) {
        (Some(site), _) => plan.add_site(site)?,
        (_, Some(manifest)) => plan.add_project(manifest, resolve(manifest)?)?,
        _ => {}
    }
    // The same sha256 may be needed in two variants' folders.
    let mut seen = BTreeSet::new();
    plan.packages.retain(|package| {
        seen.insert((
            package.index.clone(),
            package.name.clone(),
            package.sha256,
            package.commit.clone(),
        ))
    });
    let with_file: Vec<_> = plan
        .packages
        .iter()
        .filter(|it| {
            it.file.is_some()
                && !matches!(
                    it.source,
                    Some(Origin {
                        location: Location::Path(_),
                        ..
                    })
                )
        })
        .collect();
    let mut mirrored = tree.copy(context, &session.locator(), &with_file)?;
    for package in &plan.packages {
        if let Some(SourceKind::Git { repository, commit }) = package
            .commit
            .as_ref()
            .map(|_| session.locator().cached_revision(package))
            .transpose()?
            .map(|code| code.kind)
        {
            tree.add(&format!("git/{commit}.tar.gz"), &mut mirrored, |path| {
                session.fetcher().archive_commit(&repository, &commit, path)
            })?;
        }
    }
    let standalones = context.standalones()?;
    for &(python, platform) in plan
        .pythons
        .iter()
        .filter(|_| with_python && context.settings.python_downloads)
    {
        let copied = match standalones.find(platform, |found| {
            found.minor == python.minor && found >= python
        }) {
            Some(standalone) => tree.copy_file(
                context,
                &context.python_archive(standalone, platform)?,
                &format!("python/{}", standalone.path(platform)),
                &mut mirrored,
            ),
            None => Err(Error::system(
                ErrorCode::NoPython,
                "there is no standalone build of it",
            )),
        };
        // Most machines have a Python of their own, so the rest of the mirror is still of use.
        match copied {
            Err(error) if matches!(error.code, ErrorCode::HashMismatch | ErrorCode::DiskFull) => return Err(error),
            Err(error) => plan.warnings.push(Warning::new(WarningCode::NoPython,
                format!(
                    "the mirror lacks Python {python} for {platform}, so its users need their own: {}",
                    error.message
                ),
            )),
            Ok(()) => {}
        }
    }
    Ok((mirrored, plan.warnings))
}

impl Plan<'_> {
    fn add_project(&mut self, manifest: &Manifest, resolved: Resolved) -> Result<()> {
        resolved.save(manifest)?;
        for locked in &resolved.lock.targets {
            let packages = locked
                .packages
                .iter()
                .cloned()
                .chain(manifest.own_package())
                .collect();
            self.add(
                &locked.target(),
                &manifest.policy(&locked.name.0),
                &locked_preferences(self.context.rules()?, &locked.packages),
                packages,
            )?;
        }
        Ok(())
    }

    fn add_site(&mut self, site: &Site) -> Result<()> {
        let context = self.context;
        let pythons = Some(site.pythons.clone())
            .filter(|pythons| !pythons.is_empty())
            .or(context
                .python_finder()?
                .on_path()
                .map(|it| vec![it.version.without_patch()]));
        let pythons = pythons
            .ok_or_else(|| Error::usage("name the Python that the mirror is for: --python 3.12"))?;
        let lines = if site.lines.is_empty() {
            &[VariantSpec {
                nightly: false,
                variant: None,
            }][..]
        } else {
            &site.lines
        };
        for (line, &python) in lines
            .iter()
            .flat_map(|line| pythons.iter().map(move |python| (line, python)))
        {
            let cuda = line.variant.and_then(Variant::toolkit);
            // Without a GPU to serve, one stands in that every build of its time has kernels for.
            let typical = Gpu::unnamed(match cuda.map(|cuda| cuda.major) {
                Some(..=8) => Capability::new(6, 0),
                Some(9..=10) => Capability::new(7, 5),
                _ => Capability::new(8, 0),
            });
            let gpus = if line.variant == Some(Variant::Cpu) {
                Vec::new()
            } else {
                site.flags.named_gpus(context)?.unwrap_or(vec![typical])
            };
            let hardware = Hardware {
                gpus,
                driver: site.flags.driver,
                platform: site.flags.platform(),
                glibc: site.flags.glibc.unwrap_or(Glibc::DEFAULT),
            };
            let target = Target {
                name: Target::LOCAL.into(),
                hardware,
                python,
            };
            let resolver = self.session.resolver();
            let candidates = resolver.candidates(Origins::new(&target, &site.needs)?);
            let mut task = SolverTask::new(
                target,
                Policy {
                    nightly: line.nightly,
                    cuda,
                    ..Policy::default()
                },
                site.needs.iter().map(|need| need.requirement.clone()),
            );
            let name = format!(
                "{}{}",
                if line.nightly { "nightly " } else { "" },
                line.variant.map_or("builds".into(), |it| it.to_string())
            );
            let solution = resolver.solve(&mut task, &candidates)?;
            let solution = solution.map_err(|refusal| {
                Error::refusal(
                    ErrorCode::NoSolution,
                    format!(
                        "there is no solution for {name} with Python {python}\n\n{}",
                        refusal.body()
                    ),
                )
            })?;
            let packages = locked_packages(&resolver, &task, &solution, &candidates)?;
            self.add(
                &task.target,
                &task.policy,
                &Preferences::default(),
                packages,
            )?;
        }
        Ok(())
    }

    /// Adds a target's packages, what its source packages need to be built, and pip for a Python that brings none.
    fn add(
        &mut self,
        target: &Target,
        policy: &Policy,
        keep: &Preferences,
        mut pending: Vec<LockedPackage>,
    ) -> Result<()> {
        let (session, mut opened) = (self.session, BTreeSet::new());
        self.pythons.extend(
            target
                .hardware
                .platform
                .is_linux()
                .then_some((target.python, target.hardware.platform)),
        );
        if let Ok(pip) = "pip".parse::<Dependency>() {
            let order = BuildRequest::new(target, policy, keep);
            pending.extend(
                session
                    .resolve(pip.name(), &order, std::slice::from_ref(&pip))
                    .unwrap_or_default(),
            );
        }
        while let Some(package) = pending.pop() {
            if !package.is_wheel() && opened.insert((package.name.clone(), package.version.clone()))
            {
                let revision = session.locator().revision(&package)?;
                let order = BuildRequest::new(target, policy, keep);
                let requires = session
                    .builder()
                    .build_requirements(&package.name, &revision)?;
                pending.extend(session.resolve(&package.name, &order, &requires)?);
                // What the common backends ask for only once they run.
                let late = ["wheel", "editables"]
                    .iter()
                    .filter_map(|name| name.parse::<Dependency>().ok());
                pending.extend(
                    late.filter_map(|need| session.resolve(&package.name, &order, &[need]).ok())
                        .flatten(),
                );
            }
            self.packages.push(package);
        }
        Ok(())
    }
}
