//! [`Toolbox`], through which the rest of gpuenv solves, fetches and links tools.

use std::path::{Path, PathBuf};

use super::cache::ToolCache;
use super::channel::{Channel, NOARCH, subdir_of};
use super::conda_map::conda_map;
use super::prefix::{Prefix, PrefixSpec};
use super::repodata::Repodata;
use super::solve::{Root, solve};
use super::{compiler, nvcc};
use crate::context::Context;
use crate::cuda::Toolkit;
use crate::disk::{self, TempPath};
use crate::error::{Error, ErrorCode, Result};
use crate::model::Platform;
use crate::model::{ExcludeNewer, Hardware, NvccRequest, ToolSpec};
use crate::net::{self, PageCache};
use crate::project::CondaMap;
use crate::project::{LockedTool, Manifest};
use crate::store::{CacheLayout, DownloadRequest};

#[derive(Clone, Copy)]
pub struct Toolbox<'a> {
    pub context: &'a Context,
    /// It may name the channel.
    pub manifest: Option<&'a Manifest>,
}

#[derive(PartialEq)]
pub struct ToolRequest {
    pub specs: Vec<ToolSpec>,
    pub hardware: Hardware,
    /// The CUDA version that `nvcc` must go with.
    pub toolkit: Option<Toolkit>,
    pub exclude_newer: Option<ExcludeNewer>,
    /// They are kept where they still fit.
    pub preferred: Vec<LockedTool>,
}

impl Toolbox<'_> {
    /// Without specs, it makes no request.
    pub fn solve(&self, request: &ToolRequest) -> Result<Vec<LockedTool>> {
        if request.specs.is_empty() {
            return Ok(Vec::new());
        }
        let channel = self.channel()?;
        let listings = self.listings(&channel, subdir_of(request.hardware.platform))?;
        let repodata = Repodata::parse(&channel, &listings, request.exclude_newer)?;
        let mut roots = Vec::new();
        for spec in &request.specs {
            if spec.is_nvcc() {
                let compiler = NvccRequest {
                    hardware: &request.hardware,
                    framework_toolkit: request.toolkit,
                };
                roots.extend(nvcc::members(&repodata, spec, &request.specs, compiler)?);
            } else {
                repodata.check_has(&spec.name)?;
                roots.push(Root {
                    spec: spec.clone(),
                    asked_as: spec.name.clone(),
                });
            }
        }
        solve(&repodata, &roots, &request.hardware, &request.preferred)
    }

    /// What the channel's packages for the commonest platform are, outside conda.
    pub fn conda_map(&self) -> Result<CondaMap> {
        let channel = self.channel()?;
        let listings = self.listings(&channel, subdir_of(Platform::LinuxX86_64))?;
        conda_map(self.context, &Repodata::parse(&channel, &listings, None)?)
    }

    fn listings(&self, channel: &Channel, subdir: &'static str) -> Result<Vec<(&str, Vec<u8>)>> {
        let client = self.context.client()?;
        let layout = CacheLayout::new(self.context.cache()?);
        let pages = PageCache::of_data(client.http.clone(), layout.pages());
        self.context
            .progress
            .note("Reading conda-forge's list of packages");
        let mut listings = Vec::new();
        for subdir in [subdir, NOARCH] {
            if let Some(json) = channel.repodata(client, &pages, subdir)? {
                listings.push((subdir, json));
            }
        }
        if listings.is_empty() {
            let url = net::display_url(&channel.url);
            let message = format!("{url} is no conda channel: it has no {subdir}/repodata.json");
            return Err(Error::system(ErrorCode::NotFound, message));
        }
        Ok(listings)
    }

    /// Those of `tools` that would have to be downloaded.
    pub fn uncached<'t>(&self, tools: &'t [LockedTool]) -> Result<Vec<&'t LockedTool>> {
        let cache = ToolCache::new(self.context.store()?);
        Ok(tools
            .iter()
            .filter(|tool| cache.find(tool).is_none())
            .collect())
    }

    pub fn download_request(&self, tool: &LockedTool) -> Result<DownloadRequest> {
        Ok(self.channel()?.download_request(tool))
    }

    /// A package's own record of itself, from `archive` unless the cache has it.
    pub fn index_record(
        &self,
        tool: &LockedTool,
        archive: &Path,
    ) -> Result<serde_json::Map<String, serde_json::Value>> {
        let entry = ToolCache::new(self.context.store()?).find_or_unpack(tool, archive)?;
        serde_json::from_slice(&fs_err::read(entry.join("info/index.json"))?).map_err(|error| {
            Error::invalid(ErrorCode::BadArchive, "conda package", error).about(&tool.file)
        })
    }

    /// Links the tools together at `path`, in place of anything that is there.
    pub fn install(&self, spec: &PrefixSpec, path: &Path) -> Result<Prefix> {
        let _busy = self.context.store()?.mark_busy();
        let entries = self.fetch(spec.tools)?;
        let staging = TempPath::folder(path.parent().unwrap_or(path))?;
        let unfinished = staging.path().join("prefix");
        let record = Prefix::link(
            spec,
            &entries,
            &unfinished,
            path,
            self.context.settings.link_mode,
        )?;
        compiler::adapt(&unfinished, spec, self.context.rules()?)?;
        record.seal(&unfinished)?;
        if path.exists() {
            disk::discard(path)?;
        }
        fs_err::rename(unfinished, path)?;
        Ok(record)
    }

    /// Like [`Self::install`], for a prefix that what is built with it will outlive.
    pub fn install_for_build(&self, spec: &PrefixSpec, path: &Path) -> Result<Prefix> {
        let prefix = self.install(spec, path)?;
        // The test programs of a newer g++ start only with its own libstdc++.
        if !prefix.has_own_gxx() {
            compiler::drop_search_path(path)?;
        }
        Ok(prefix)
    }

    /// The cache's entry for each of `tools`, in order.
    fn fetch(&self, tools: &[LockedTool]) -> Result<Vec<PathBuf>> {
        let cache = ToolCache::new(self.context.store()?);
        let missing = self.uncached(tools)?;
        if !missing.is_empty() {
            let channel = self.channel()?;
            let client = self.context.client()?;
            let progress = &self.context.progress;
            progress.begin(missing.len(), missing.iter().map(|tool| tool.size).sum());
            let fetched = disk::in_parallel(&missing, |tool| {
                cache.fetch(tool, client, &channel.download_request(tool), progress)
            });
            progress.end();
            fetched?;
        }
        let entry = |tool: &LockedTool| {
            cache.find(tool).ok_or_else(|| {
                let message = format!("{} lacks files that it lists", tool.file);
                Error::input(ErrorCode::BadArchive, message)
            })
        };
        tools.iter().map(entry).collect()
    }

    fn channel(&self) -> Result<Channel> {
        let credentials = self.context.client()?.http.credentials();
        let indexes = self.manifest.map(Manifest::indexes);
        match self.context.settings.conda_channel(indexes, credentials)? {
            Some(url) => Ok(Channel { url }),
            None => Err(Error::input(
                ErrorCode::UnknownIndex,
                "tools come from conda-forge, which is off",
            )
            .hint("set GPUENV_CONDA_URL, or `conda` under [indexes], to a copy of it")),
        }
    }
}
