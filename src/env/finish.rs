//! Writing the files that an install adds to a package: its scripts, `INSTALLER` and `RECORD`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;

use super::layout::Layout;
use super::link::{EXECUTABLE_MODE, PLAIN_MODE, is_executable};
use super::package::PreparedPackage;
use super::record::{self, GeneratedFile};
use super::scripts::{Script, ScriptBody};
use super::v1;
use crate::store::WheelContents;

/// Completes a package whose members are already in `generation`.
///
/// Returns the generated files that its `RECORD` lists, relative to the generation.
pub fn finish_package(
    generation: &Path,
    package: &PreparedPackage,
    layout: &Layout,
    scripts: &[Script],
) -> io::Result<Vec<String>> {
    let mut writer = Writer {
        generation,
        generated: Vec::new(),
    };
    for script in scripts {
        let path = format!("bin/{}", script.name);
        match &script.body {
            ScriptBody::Text(text) => writer.write(path, text, EXECUTABLE_MODE)?,
            ScriptBody::File(program) => writer.install_program(path, program)?,
        }
    }
    let installer = layout.dist_info_file("INSTALLER");
    writer.write(installer, v1::INSTALLER, PLAIN_MODE)?;
    if let Some(json) = &package.direct_url {
        let path = layout.dist_info_file("direct_url.json");
        writer.write(path, json.as_bytes(), PLAIN_MODE)?;
    }

    let mut generated = writer.generated;
    let record_path = layout.dist_info_file("RECORD");
    generated.push(GeneratedFile::unhashed(record_path.clone()));
    let original =
        std::fs::read(generation.join(layout.private_file("RECORD"))).unwrap_or_default();
    let record = record::render(&package.contents, layout, &original, &generated)?;
    fs_err::write(generation.join(record_path), record)?;

    fs_err::create_dir_all(generation.join(layout.private_file("")))?;
    let contents_path = generation.join(layout.private_file(WheelContents::FILE));
    fs_err::write(contents_path, package.contents.to_json()?)?;
    Ok(generated.into_iter().map(|file| file.path).collect())
}

/// Makes new files, and lists them. It never replaces one, so no script can replace `bin/python`.
struct Writer<'a> {
    generation: &'a Path,
    generated: Vec<GeneratedFile>,
}

impl Writer<'_> {
    fn write(&mut self, path: String, bytes: &[u8], mode: u16) -> io::Result<()> {
        if let Some(destination) = self.prepare(&path)? {
            create_new(&destination, mode)?.write_all(bytes)?;
            self.generated.push(GeneratedFile::hashed(path, bytes));
        }
        Ok(())
    }

    fn install_program(&mut self, path: String, program: &Path) -> io::Result<()> {
        let Some(destination) = self.prepare(&path)? else {
            return Ok(());
        };
        // A hard link shares its permissions with the store's file, so only a copy can gain any.
        let is_linked = is_executable(&program.metadata()?)
            && std::fs::hard_link(program, &destination).is_ok();
        if !is_linked {
            let mut source = fs_err::File::open(program)?;
            io::copy(&mut source, &mut create_new(&destination, EXECUTABLE_MODE)?)?;
        }
        self.generated.push(GeneratedFile::unhashed(path));
        Ok(())
    }

    /// Makes the folder for a new file, and returns the file's full path. `None` if that is taken.
    fn prepare(&self, path: &str) -> io::Result<Option<PathBuf>> {
        let destination = self.generation.join(path);
        if destination.symlink_metadata().is_ok() {
            return Ok(None);
        }
        fs_err::create_dir_all(destination.parent().unwrap_or(self.generation))?;
        Ok(Some(destination))
    }
}

fn create_new(path: &Path, mode: u16) -> io::Result<fs_err::File> {
    fs_err::OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(mode.into())
        .open(path)
}
