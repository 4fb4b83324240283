//! Copying tools into a mirror, where they make a conda channel of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use serde_json::{Value, json};

use super::directory::{MirrorDirectory, Mirrored, in_the_way};
use crate::error::{Error, Result};
use crate::model::mirror_folders::CONDA_CHANNEL;
use crate::project::LockedTool;
use crate::tools::{NOARCH, Toolbox};
use crate::{disk, store};

const REPODATA: &str = "repodata.json";
/// Under `info`, it says that gpuenv wrote the list.
const MARK: &str = "gpuenv-mirror";

pub fn copy_tools(
    toolbox: Toolbox,
    directory: &MirrorDirectory,
    tools: &[LockedTool],
    mirrored: &mut Mirrored,
) -> Result<()> {
    let by_path: BTreeMap<_, _> = tools.iter().map(|tool| (tool.path(), tool)).collect();
    let tools: Vec<_> = by_path.into_values().collect();
    if tools.is_empty() {
        return Ok(());
    }
    let channel = directory.root().join(CONDA_CHANNEL);
    let subdirs: BTreeSet<_> = tools
        .iter()
        .map(|tool| tool.subdir.as_str())
        .chain([NOARCH])
        .collect();
    let mut lists = Vec::new();
    for subdir in subdirs {
        lists.push((
            subdir,
            read_list(&channel.join(subdir).join(REPODATA), subdir)?,
        ));
    }

    copy_files(toolbox, directory, &tools, mirrored)?;
    for (subdir, mut list) in lists {
        let before = list.clone();
        for tool in tools.iter().filter(|tool| tool.subdir == subdir) {
            add_record(toolbox, &mut list, tool, &channel.join(tool.path()))?;
        }
        let path = channel.join(subdir).join(REPODATA);
        if list != before || !path.exists() {
            directory.check_lease()?;
            disk::write(&path, list.to_string().as_bytes())?;
        }
    }
    Ok(())
}

fn copy_files(
    toolbox: Toolbox,
    directory: &MirrorDirectory,
    tools: &[&LockedTool],
    mirrored: &mut Mirrored,
) -> Result<()> {
    let channel = directory.root().join(CONDA_CHANNEL);
    let mut downloads = Vec::new();
    for &tool in tools {
        downloads.push((tool, toolbox.download_request(tool)?));
    }
    let progress = &toolbox.context.progress;
    let absent: Vec<_> = tools
        .iter()
        .filter(|tool| !channel.join(tool.path()).exists())
        .collect();
    if !absent.is_empty() {
        progress.begin(absent.len(), absent.iter().map(|tool| tool.size).sum());
    }
    let client = toolbox.context.client()?;
    let copied = disk::in_parallel(&downloads, |(tool, request)| {
        let mut mirrored = Mirrored::default();
        let is_intact = |existing: &Path| Ok(store::hash_file(existing)? == tool.sha256);
        let path = format!("{CONDA_CHANNEL}/{}", tool.path());
        directory.add_unlisted(&path, &mut mirrored, is_intact, |partial| {
            client
                .block_on(store::download(&client.http, request, partial, progress))
                .map(drop)
        })?;
        Ok::<_, Error>(mirrored)
    });
    progress.end();
    for one in copied? {
        mirrored.copied += one.copied;
        mirrored.bytes += one.bytes;
        mirrored.verified += one.verified;
    }
    Ok(())
}

/// An earlier run's list, or an empty one.
fn read_list(path: &Path, subdir: &str) -> Result<Value> {
    let json = match fs_err::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let info = json!({ "subdir": subdir, MARK: true });
            return Ok(json!({ "info": info, "packages": {}, "packages.conda": {} }));
        }
        outcome => outcome?,
    };
    let list: Value = serde_json::from_slice(&json).unwrap_or_default();
    if list["info"][MARK] == true
        && list["packages"].is_object()
        && list["packages.conda"].is_object()
    {
        return Ok(list);
    }
    Err(in_the_way(path))
}

fn add_record(toolbox: Toolbox, list: &mut Value, tool: &LockedTool, archive: &Path) -> Result<()> {
    let key = if tool.file.ends_with(".conda") {
        "packages.conda"
    } else {
        "packages"
    };
    if list[key][&tool.file]["sha256"] == tool.sha256.to_string() {
        return Ok(());
    }
    let mut record = toolbox.index_record(tool, archive)?;
    record.insert("sha256".into(), json!(tool.sha256));
    record.insert("size".into(), json!(tool.size));
    list[key][&tool.file] = record.into();
    Ok(())
}
