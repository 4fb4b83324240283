//! Filling a new generation with packages.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use base64::Engine;
use fs_err::os::unix::fs::OpenOptionsExt;

use super::generation::PackageRecord;
use super::layout::{Handles, Layout, Spot, data_part, record_rows, stretches};
use super::{PackageIdentity, clash, link, scripts, skeleton};
use crate::disk;
use crate::error::{Error, Result};
use crate::model::{Rules, Sha256, Warning};
use crate::python::Interpreter;
use crate::settings::LinkMode;
use crate::store::WheelContents;
use crate::text;

pub struct PreparedPackage {
    pub identity: PackageIdentity,
    pub contents: WheelContents,
    pub files: PackageFiles,
    /// The text of `direct_url.json`, for a package that no index served.
    pub direct_url: Option<String>,
}

pub enum PackageFiles {
    /// An entry of the store.
    Store(PathBuf),
    /// An earlier generation, for the same minor version of Python.
    Generation(PathBuf),
}

impl PackageFiles {
    pub fn folder(&self) -> &Path {
        let (Self::Store(folder) | Self::Generation(folder)) = self;
        folder
    }
}

pub struct Assembled {
    pub packages: Vec<PackageRecord>,
    /// How the files got there.
    pub modes: BTreeSet<LinkMode>,
    pub warnings: Vec<Warning>,
}

/// The venv to make.
pub struct VenvSpec<'a> {
    pub folder: &'a Path,
    pub python: &'a Interpreter,
    /// The path that activation puts on `PATH`.
    pub known_as: &'a Path,
    pub prompt: &'a str,
}

#[deprecated(note = "use assemble_venv")]
pub fn assemble(
    folder: &Path,
    python: &Interpreter,
    (known_as, prompt): (&Path, &str),
    packages: &[PreparedPackage],
    rules: &Rules,
    mode: LinkMode,
) -> Result<Assembled> {
    let venv = VenvSpec {
        folder,
        python,
        known_as,
        prompt,
    };
    assemble_venv(&venv, packages, rules, mode)
}

/// Makes a venv that holds `packages`, which are in order of name.
pub fn assemble_venv(
    venv: &VenvSpec,
    packages: &[PreparedPackage],
    book: &Rules,
    mode: LinkMode,
) -> Result<Assembled> {
    let VenvSpec { folder, python, .. } = *venv;
    let layouts = packages
        .iter()
        .map(|package| Layout::new(&package.identity.name, &package.contents, python.version))
        .collect::<Result<Vec<_>>>()?;
    let mut clashes = clash::find(packages, &layouts, book)?;
    let copied = packages.iter().filter(|package| {
        mode == LinkMode::Copy || !disk::same_device(package.files.folder(), folder)
    });
    let (bytes, files) = copied.fold((0, 0), |(bytes, files), package| {
        (
            bytes + package.contents.inflated_size(),
            files + package.contents.members.len() as u64,
        )
    });
    disk::ensure_room(folder, bytes, files, "GPUENV_ENV_ROOT")?;
    skeleton::create(folder, python, venv.known_as, venv.prompt)?;

    let handles = Handles::open(folder, python.version)?;
    // What works depends on where a package comes from: another disk, or a site's cache that is not the user's.
    let modes: Mutex<Vec<(Option<&Path>, LinkMode)>> = Mutex::default();
    let work = stretches(
        packages
            .iter()
            .map(|package| package.contents.members.len()),
    );
    let used = disk::in_parallel(&work, |(index, members)| {
        let (package, layout) = (&packages[*index], &layouts[*index]);
        let origin = package.files.folder().parent();
        let known = modes.lock().ok().and_then(|modes| {
            modes
                .iter()
                .filter(|(other, _)| *other == origin)
                .map(|(_, mode)| *mode)
                .max()
        });
        let mut mode = known.unwrap_or(mode);
        let source = match &package.files {
            PackageFiles::Store(entry) => Ok(disk::open_folder(&entry.join("files"))?),
            PackageFiles::Generation(old) => Err(Handles::open(old, python.version)?),
        };
        let mut last_folder = None;
        for number in members
            .clone()
            .filter(|number| !clashes.skipped.contains(&(*index, *number)))
        {
            let member = &package.contents.members[number].path;
            let spot = layout.spot(member);
            let from = source
                .as_ref()
                .map_or_else(|old| old.at(&spot), |files| (files, member.as_str()));
            let inner = member.rsplit_once('/').map(|(inner, _)| inner);
            let made = if std::mem::replace(&mut last_folder, inner) == inner {
                Ok(())
            } else {
                link::make_folder_for(handles.at(&spot))
            };
            match made.and_then(|()| link::link(&mut mode, from, handles.at(&spot))) {
                Err(error)
                    if error.kind() == io::ErrorKind::NotFound
                        && member.contains("__pycache__/") => {}
                linked => linked.map_err(|error| {
                    Error::from(error).about(format!(
                        "cannot install {member} of {} in {}",
                        package.contents.file,
                        folder.display()
                    ))
                })?,
            }
        }
        modes
            .lock()
            .into_iter()
            .filter(|_| known != Some(mode))
            .for_each(|mut modes| modes.push((origin, mode)));
        Ok::<_, Error>(mode)
    })?;
    let shebang = scripts::shebang(folder);
    let numbers: Vec<_> = (0..packages.len()).collect();
    let scripts = disk::in_parallel(&numbers, |&index| {
        commands(folder, &packages[index], &layouts[index], &shebang)
            .map_err(|error| error.about(&packages[index].contents.file))
    })?;
    // Of two commands with one name, the first package's is installed.
    let mut taken = HashSet::new();
    let scripts: Vec<Vec<_>> = scripts
        .into_iter()
        .map(|scripts| {
            scripts
                .into_iter()
                .filter(|(name, _)| taken.insert(name.clone()))
                .collect()
        })
        .collect();
    let written = disk::in_parallel(&numbers, |&index| {
        finish(folder, &packages[index], &layouts[index], &scripts[index])
    })?;
    let installed = packages.iter().zip(&layouts).zip(written).enumerate().map(
        |(index, ((package, layout), written))| PackageRecord {
            identity: package.identity.clone(),
            dist_info: layout.dist_info.to_owned(),
            written,
            lost: clashes.lost.remove(&index).unwrap_or_default(),
        },
    );
    Ok(Assembled {
        packages: installed.collect(),
        modes: used.into_iter().collect(),
        warnings: clashes.warnings,
    })
}

enum Command {
    Text(Vec<u8>),
    /// A program that is installed as it is.
    File(PathBuf),
}

fn commands(
    folder: &Path,
    package: &PreparedPackage,
    layout: &Layout,
    shebang: &str,
) -> Result<Vec<(String, Command)>> {
    let listing = folder
        .join(&layout.site)
        .join(layout.dist_info)
        .join("entry_points.txt");
    let listing = if listing.exists() {
        text::read(&listing, text::LIMIT)?
    } else {
        String::new()
    };
    let mut commands: Vec<_> = scripts::entry_points(&listing, shebang)?
        .into_iter()
        .map(|(name, text)| (name, Command::Text(text.into())))
        .collect();
    for member in &package.contents.members {
        let Some(("scripts", name)) = data_part(&member.path) else {
            continue;
        };
        let path = folder.join(layout.spot(&member.path).below_root(&layout.site));
        let (mut file, mut start) = (fs_err::File::open(&path)?, Vec::new());
        (&mut file).take(8).read_to_end(&mut start)?;
        commands.push((
            name.to_owned(),
            match start == b"#!python" {
                true => {
                    file.read_to_end(&mut start)?;
                    Command::Text(
                        [
                            shebang.as_bytes(),
                            start
                                .splitn(2, |&byte| byte == b'\n')
                                .nth(1)
                                .unwrap_or_default(),
                        ]
                        .concat(),
                    )
                }
                false => Command::File(path),
            },
        ));
    }
    Ok(commands)
}

/// Writes a package's commands and what says that it is installed. Returns those files.
fn finish(
    folder: &Path,
    package: &PreparedPackage,
    layout: &Layout,
    commands: &[(String, Command)],
) -> Result<Vec<String>> {
    let (mut written, mut rows) = (Vec::new(), Vec::new());
    let from_site = |path: &str| {
        path.strip_prefix(&format!("{}/", layout.site))
            .map_or_else(|| format!("../../../{path}"), str::to_owned)
    };
    let mut write = |path: String, command: &Command, mode| {
        let destination = folder.join(&path);
        if destination.symlink_metadata().is_ok() {
            return Ok(());
        }
        fs_err::create_dir_all(destination.parent().unwrap_or(folder))?;
        let create = || {
            fs_err::OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(&destination)
        };
        let (hash, size) = match command {
            Command::Text(bytes) => {
                create()?.write_all(bytes)?;
                (
                    format!(
                        "sha256={}",
                        base64::engine::general_purpose::URL_SAFE_NO_PAD
                            .encode(Sha256::of(bytes).0)
                    ),
                    bytes.len().to_string(),
                )
            }
            Command::File(source) => {
                if source.metadata()?.mode() & 0o100 == 0
                    || std::fs::hard_link(source, &destination).is_err()
                {
                    io::copy(&mut fs_err::File::open(source)?, &mut create()?)?;
                }
                Default::default()
            }
        };
        rows.push([from_site(&path), hash, size]);
        written.push(path);
        Ok::<_, io::Error>(())
    };
    commands
        .iter()
        .try_for_each(|(name, command)| write(format!("bin/{name}"), command, 0o777))?;
    let in_dist_info = |file: &str| format!("{}/{}/{file}", layout.site, layout.dist_info);
    write(
        in_dist_info("INSTALLER"),
        &Command::Text("gpuenv\n".into()),
        0o666,
    )?;
    package.direct_url.iter().try_for_each(|json| {
        write(
            in_dist_info("direct_url.json"),
            &Command::Text(json.as_bytes().into()),
            0o666,
        )
    })?;

    // The wheel's own list gives the hashes. What is listed comes from the archive, since that list may name any path.
    let original = std::fs::read(folder.join(layout.aside("RECORD"))).unwrap_or_default();
    let original: Vec<_> = record_rows(&original).collect();
    let hashes: std::collections::HashMap<_, _> = original
        .iter()
        .filter_map(|row| Some((row.get(0)?, row.get(1)?)))
        .collect();
    let mut record = csv::Writer::from_writer(Vec::new());
    for member in &package.contents.members {
        let path = match layout.spot(&member.path) {
            Spot::Site(path) => path.into(),
            Spot::Root(path) if path.starts_with(&layout.aside("")) => continue,
            Spot::Root(path) => std::borrow::Cow::from(from_site(&path)),
        };
        record
            .write_record([
                &path,
                hashes
                    .get(member.path.as_str())
                    .copied()
                    .unwrap_or_default(),
                &member.size.to_string(),
            ])
            .map_err(io::Error::from)?;
    }
    rows.push([
        from_site(&in_dist_info("RECORD")),
        String::new(),
        String::new(),
    ]);
    rows.iter()
        .try_for_each(|row| record.write_record(row))
        .map_err(io::Error::from)?;
    fs_err::write(
        folder.join(in_dist_info("RECORD")),
        record.into_inner().map_err(|error| error.into_error())?,
    )?;
    written.push(in_dist_info("RECORD"));

    fs_err::create_dir_all(folder.join(layout.aside("")))?;
    fs_err::write(
        folder.join(layout.aside(WheelContents::FILE)),
        serde_json::to_vec(&package.contents).map_err(io::Error::from)?,
    )?;
    Ok(written)
}
