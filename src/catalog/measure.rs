//! Making the record of one release.
//!
//! A *probe* reads only the record that a wheel keeps of its own compiler flags. A *scan* downloads
//! the wheel and reads its fatbins.

use super::builds::BuildRecord;
use super::likely::Release;
use crate::context::Context;
use crate::error::{ErrorCode, Result};
use crate::model::{Facts, Platform, Rules, Sha256, is_pinned};
use crate::registry::{Probe, Registry};
use crate::store::{DownloadRequest, Hashed};
use crate::wheel::Scan;

/// The headers of `METADATA` that a solve needs.
const SOLVER_HEADERS: [&str; 6] = [
    "metadata-version",
    "name",
    "version",
    "requires-python",
    "requires-dist",
    "provides-extra",
];

#[derive(Clone, Copy)]
pub struct Measurer<'a> {
    pub context: &'a Context,
    pub registry: &'a Registry<'a>,
    pub rules: &'a Rules,
    pub platform: Platform,
}

impl Measurer<'_> {
    /// `None` if only a scan can tell.
    pub fn probe(&self, release: &Release) -> Result<Option<BuildRecord>> {
        if !self.rules.for_package(&release.build.name).can_probe() {
            return Ok(None);
        }
        let metadata =
            self.registry
                .wheel_metadata(release.build, release.wheel, Probe::ReadRecord)?;
        if let Some(metadata) = metadata
            && let Some(facts) = metadata.probed
            && facts.is_measured()
            && let Some(sha256) = release.wheel.sha256
        {
            let facts = Facts {
                revision: Facts::REVISION,
                ..Facts::clone(&facts)
            };
            return Ok(Some(self.record(
                release,
                sha256,
                facts,
                Some(&metadata.headers),
            )));
        }
        Ok(None)
    }

    pub fn scan(&self, release: &Release) -> Result<BuildRecord> {
        let package_rules = self.rules.for_package(&release.build.name);
        let Hashed {
            value: scan,
            sha256,
        } = self.context.store()?.stream_wheel(
            self.context.client()?,
            &DownloadRequest::for_file(release.wheel),
            &self.context.progress,
            |directory, source| Scan::from_stream(source, directory, package_rules, self.rules),
        )?;
        let mut facts = scan.facts(&release.build.declared(), package_rules, self.rules);
        let headers = match self.registry.headers(release.build, release.wheel) {
            Err(error) if error.code == ErrorCode::BadMetadata => None,
            headers => headers?,
        };
        if self.names_its_framework(release, &facts) {
            facts.symbols.clear();
        }
        Ok(self.record(release, sha256, facts, headers.as_deref()))
    }

    /// Its symbols would then add nothing, and they take more room than the rest of a record.
    fn names_its_framework(&self, release: &Release, facts: &Facts) -> bool {
        if facts.built_for.is_some() || !facts.library_for.is_empty() {
            return true;
        }
        let fetched = self
            .registry
            .wheel_metadata(release.build, release.wheel, Probe::Skip);
        let Ok(Some(fetched)) = fetched else {
            return false;
        };
        fetched.metadata.requires.iter().any(|requirement| {
            self.rules.is_primary_framework(&requirement.name)
                && is_pinned(requirement)
                && requirement.marker.is_true()
        })
    }

    fn record(
        &self,
        release: &Release,
        sha256: Sha256,
        facts: Facts,
        headers: Option<&str>,
    ) -> BuildRecord {
        let version = &release.build.version;
        BuildRecord {
            metadata: headers.map(solver_headers),
            ..BuildRecord::of_file(version, self.platform, &release.wheel.name, sha256, facts)
        }
    }
}

fn solver_headers(headers: &str) -> String {
    let mut kept = String::new();
    let mut is_needed = false;
    for line in headers.lines() {
        // A line that starts with a space continues the header before it.
        if !line.starts_with([' ', '\t']) {
            let (name, _) = line.split_once(':').unwrap_or_default();
            is_needed = SOLVER_HEADERS.contains(&name.to_ascii_lowercase().as_str());
        }
        if is_needed {
            kept.push_str(line);
            kept.push('\n');
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_solvers_headers_are_kept_with_the_lines_that_continue_them() {
        let headers = "Name: a\nLicense: x\n  Version: 2\nRequires-Dist: b;\n  extra == 'c'\n";
        assert_eq!(
            solver_headers(headers),
            "Name: a\nRequires-Dist: b;\n  extra == 'c'\n"
        );
    }
}
