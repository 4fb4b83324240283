//! A channel's records. Of its hundreds of thousands, only those that a tool can need are parsed.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use rattler_conda_types::{PackageRecord, RepoDataRecord};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::channel::Channel;
use crate::error::{Error, ErrorCode, Result};
use crate::model::ExcludeNewer;
use crate::project::is_plain_name;
use crate::text;

const MAX_NEAREST: usize = 3;
/// By the Jaro-Winkler measure.
const LEAST_SIMILARITY: f64 = 0.8;

#[derive(Deserialize)]
struct Listing<'a> {
    #[serde(borrow, default)]
    packages: HashMap<Cow<'a, str>, &'a RawValue>,
    #[serde(borrow, default, rename = "packages.conda")]
    conda_packages: HashMap<Cow<'a, str>, &'a RawValue>,
}

struct Unparsed<'a> {
    subdir: &'a str,
    file: Cow<'a, str>,
    json: &'a RawValue,
}

pub struct Repodata<'a> {
    channel: &'a Channel,
    cutoff: Option<ExcludeNewer>,
    by_name: BTreeMap<String, Vec<Unparsed<'a>>>,
}

impl<'a> Repodata<'a> {
    /// `listings` has each folder's name and JSON.
    pub fn parse(
        channel: &'a Channel,
        listings: &'a [(&str, Vec<u8>)],
        cutoff: Option<ExcludeNewer>,
    ) -> Result<Self> {
        let mut by_name: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for (subdir, json) in listings {
            let listing: Listing = serde_json::from_slice(json).map_err(|error| {
                let message =
                    format!("the conda channel's list for {subdir} is not valid: {error}");
                Error::system(ErrorCode::BadIndex, message)
            })?;
            for (file, json) in listing.packages.into_iter().chain(listing.conda_packages) {
                // A file is called name-version-build.
                if let Some(name) = file.rsplitn(3, '-').nth(2).map(str::to_owned) {
                    by_name
                        .entry(name)
                        .or_default()
                        .push(Unparsed { subdir, file, json });
                }
            }
        }
        Ok(Self {
            channel,
            cutoff,
            by_name,
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// In order of file name. A record that is malformed, or has no hash to lock, is left out.
    pub fn records(&self, name: &str) -> Vec<RepoDataRecord> {
        let unparsed = self.by_name.get(name).into_iter().flatten();
        let mut records: Vec<_> = unparsed.filter_map(|one| self.record(one)).collect();
        records.sort_by(|a, b| a.url.cmp(&b.url));
        records
    }

    fn record(&self, unparsed: &Unparsed) -> Option<RepoDataRecord> {
        let mut record: PackageRecord = serde_json::from_str(unparsed.json.get()).ok()?;
        record.sha256?;
        if !is_plain_name(&unparsed.file) {
            return None;
        }
        if let (Some(cutoff), Some(built)) = (self.cutoff, &record.timestamp)
            && built.timestamp_millis() > cutoff.0.as_millisecond()
        {
            return None;
        }
        record.subdir = unparsed.subdir.to_owned();
        Some(RepoDataRecord {
            package_record: record,
            identifier: unparsed.file.parse().ok()?,
            url: self.channel.file_url(unparsed.subdir, &unparsed.file),
            channel: None,
        })
    }

    /// The records of these packages, and of all that they can depend on.
    pub fn reachable_from(&self, names: impl Iterator<Item = String>) -> Vec<RepoDataRecord> {
        let mut seen: BTreeSet<_> = names.collect();
        let mut pending: Vec<_> = seen.iter().cloned().collect();
        let mut reachable = Vec::new();
        while let Some(name) = pending.pop() {
            for record in self.records(&name) {
                for dependency in dependency_names(&record) {
                    if seen.insert(dependency.to_owned()) {
                        pending.push(dependency.to_owned());
                    }
                }
                reachable.push(record);
            }
        }
        reachable
    }

    pub fn check_has(&self, name: &str) -> Result<()> {
        if self.by_name.contains_key(name) {
            return Ok(());
        }
        let message = format!("conda-forge has no tool `{name}` for this platform");
        let error = Error::refusal(ErrorCode::NotFound, message);
        let known = self
            .by_name
            .keys()
            .map(String::as_str)
            .chain([crate::model::NVCC]);
        let mut scored: Vec<_> = known
            .map(|other| (strsim::jaro_winkler(name, other), other))
            .filter(|&(score, _)| score >= LEAST_SIMILARITY)
            .collect();
        if scored.is_empty() {
            return Err(error);
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let nearest = scored.iter().take(MAX_NEAREST).map(|(_, other)| other);
        Err(error.hint(format!("the nearest names there: {}", text::list(nearest))))
    }
}

pub fn dependency_names(record: &RepoDataRecord) -> impl Iterator<Item = &str> {
    let depends = record.package_record.depends.iter();
    depends.filter_map(|spec| spec.split([' ', '<', '>', '=', '!', '~', '[']).next())
}
