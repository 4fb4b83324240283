//! Reading the symbols of the primary framework's minor releases that `symbols.toml` lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::likely::Release;
use super::scan_plan::SymbolPlan;
use super::survey::{ScanMode, ScanSummary};
use super::symbols_file::{self, SymbolsFile};
use crate::context::Context;
use crate::error::{ErrorCode, Result};
use crate::model::{SymbolHash, SymbolTable, Version};
use crate::store::DownloadRequest;
use crate::{disk, text, wheel};

pub struct SymbolSurvey<'a> {
    pub context: &'a Context,
    pub plan: &'a SymbolPlan,
    pub mode: ScanMode,
    /// The catalog's folder.
    pub folder: &'a Path,
}

impl SymbolSurvey<'_> {
    /// `releases` are in order of version, and the last of each minor is read.
    pub fn run(&self, releases: &[Release], summary: &mut ScanSummary) -> Result<()> {
        let path = self.folder.join(symbols_file::NAME);
        let mut table = self.table(&path)?;
        let mut newest = BTreeMap::new();
        for release in releases {
            let version = &release.build.version;
            if self.plan.releases.contains(version) {
                newest.insert(Version::new(version.release().iter().take(2)), release);
            }
        }
        for (minor, release) in newest {
            if table.minors().contains(&minor) {
                continue;
            }
            summary.scanned += 1;
            let size = release.wheel.size.unwrap_or(0);
            summary.bytes = summary.bytes.saturating_add(size);
            if self.mode == ScanMode::Measure {
                table.add(&minor, self.exports(release)?);
                disk::save(&path, symbols_file::to_toml(&table)?.as_bytes())?;
                let note = format!("{}: its symbols", release.build);
                self.context.progress.note(&note);
            }
        }
        Ok(())
    }

    /// A folder without the file starts from the table that is in use.
    fn table(&self, path: &Path) -> Result<SymbolTable> {
        if !path.exists() {
            return self.context.catalog()?.symbols().cloned();
        }
        let source = text::read(path, text::LIMIT)?;
        let file: SymbolsFile = text::parse_toml(&source, path.display(), ErrorCode::BadCatalog)?;
        Ok(file.into())
    }

    fn exports(&self, release: &Release) -> Result<BTreeSet<SymbolHash>> {
        let rules = self.context.rules()?;
        let streamed = self.context.store()?.stream_wheel(
            self.context.client()?,
            &DownloadRequest::for_file(release.wheel),
            &self.context.progress,
            |directory, source| {
                let mut exported = BTreeSet::new();
                wheel::for_each_framework_export(source, directory, rules, |symbol| {
                    if self.plan.keeps(symbol) {
                        exported.insert(SymbolHash::of(symbol));
                    }
                })?;
                Ok(exported)
            },
        )?;
        Ok(streamed.value)
    }
}
