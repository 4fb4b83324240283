//! Would `import` find the GPU package that the metadata tells of?

use super::{CheckContext, Finding, InstalledPackage};
use crate::text::{self, regex, shell_quote};

pub fn check(patient: &CheckContext) -> Vec<Finding> {
    let Some(environment) = patient.environment else {
        return Vec::new();
    };
    let finding = |package: &InstalledPackage| {
        let top = package.name.as_dist_info_name().into_owned();
        let earlier = environment
            .path
            .iter()
            .take_while(|entry| **entry != package.site)
            .find(|entry| entry.join(&top).join("__init__.py").is_file());
        let version_in = |site: &std::path::Path| {
            let source = text::read(
                &site.join(
                    patient
                        .book
                        .for_package(&package.name)
                        .record
                        .version
                        .as_ref()?,
                ),
                1 << 20,
            )
            .ok()?;
            regex!(r#"__version__\s*=\s*["']([^"']+)"#).captures(&source)?[1]
                .parse::<crate::model::Version>()
                .ok()
        };
        match earlier {
            // A venv that shadows the system's copy is doing its job.
            Some(earlier)
                if package.is_hidden
                    && (earlier.starts_with(&environment.prefix)
                        || !package.site.starts_with(&environment.prefix)) =>
            {
                None
            }
            Some(earlier) => {
                let other = version_in(earlier).map_or("another copy".to_owned(), |version| {
                    format!("version {version}")
                });
                let message = format!(
                    "the environment has {} {}, and Python imports {other} from {}, which is earlier on its path",
                    package.name,
                    package.version,
                    earlier.display()
                );
                Some(Finding::error(
                    super::FindingCode::LibraryShadowed,
                    message,
                    format!(
                        "unset PYTHONPATH; export PYTHONNOUSERSITE=1  # or move {} away",
                        shell_quote(&earlier.join(&top).to_string_lossy())
                    ),
                ))
            }
            None => {
                let found = version_in(&package.site).filter(|found| {
                    !package.is_hidden && *found.release() != *package.version.release()
                })?;
                let message = format!(
                    "the metadata says {} {}, and the files in {} are those of {found}",
                    package.name,
                    package.version,
                    package.site.display()
                );
                Some(Finding::error(
                    super::FindingCode::LibraryShadowed,
                    message,
                    format!(
                        "pip uninstall -y {0}; pip uninstall -y {0}; pip install {0}=={1}",
                        package.name, package.version
                    ),
                ))
            }
        }
    };
    patient
        .packages
        .iter()
        .filter(|package| patient.book.for_package(&package.name).role.is_some())
        .filter_map(finding)
        .collect()
}
