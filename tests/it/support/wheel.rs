//! Tiny wheels, with real ELF libraries that hold made-up fatbins.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::Digest;

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(sha2::Sha256::digest(bytes))
}

#[derive(Clone, Default)]
pub struct Library {
    source: String,
    flags: Vec<String>,
}

impl Library {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a fatbin of `size` bytes an entry. `archs` is like `60 70 +70`, where `+` marks PTX.
    pub fn fatbin(mut self, archs: &str, size: u64) -> Self {
        let count = archs.split_whitespace().count() as u64;
        let mut text = format!(
            ".section .nv_fatbin,\\\"a\\\"; .long 0xba55ed50; .short 1, 16; .quad {};",
            count * (64 + size)
        );
        for arch in archs.split_whitespace() {
            let (kind, number) = arch
                .strip_prefix('+')
                .map_or((2, arch), |number| (1, number));
            text += &format!(
                ".short {kind}, 0x101; .long 64; .quad {size}; .long 0, 0; .short 0, 6; .long {number}, 0, 0; .quad 0x11, 0, 0; .fill {size}, 1, 7;"
            );
        }
        self.source += &format!("__asm__(\"{text} .text\");\n");
        self
    }

    pub fn kernels(archs: &str) -> Self {
        Self::new().fatbin(archs, 64)
    }

    pub fn code(mut self, source: &str) -> Self {
        self.source += source;
        self
    }

    pub fn flag(mut self, flag: &str) -> Self {
        self.flags.push(flag.to_owned());
        self
    }

    pub fn needs(self, name: &str) -> Self {
        let stub = Self::new().flag(&format!("-Wl,-soname,{name}")).path();
        self.flag("-Wl,--no-as-needed").flag(stub.to_str().unwrap())
    }

    /// Compiled once for all tests.
    pub fn path(&self) -> PathBuf {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let path = folder.join(sha256(
            format!("{} {:?}", self.source, self.flags).as_bytes(),
        ));
        if !path.exists() {
            let scratch = tempfile::tempdir_in(folder).unwrap();
            std::fs::write(scratch.path().join("x.c"), &self.source).unwrap();
            let mut compile = Command::new("cc");
            compile
                .current_dir(&scratch)
                .args(["-shared", "-fPIC", "-s", "-o", "x.so", "x.c"])
                .args(&self.flags);
            assert!(compile.status().unwrap().success());
            std::fs::rename(scratch.path().join("x.so"), &path).unwrap();
        }
        path
    }

    pub fn bytes(&self) -> Vec<u8> {
        std::fs::read(self.path()).unwrap()
    }
}

#[derive(Clone)]
pub struct Wheel {
    pub name: String,
    pub version: String,
    pub tag: String,
    pub requires_python: Option<String>,
    pub yanked: bool,
    pub uploaded: Option<String>,
    headers: String,
    files: Vec<(String, Vec<u8>)>,
}

impl Wheel {
    /// `spec` is `name version`. It has a module that knows its version.
    pub fn new(spec: &str) -> Self {
        let (name, version) = spec.split_once(' ').unwrap();
        let (name, version, tag) = (
            name.to_owned(),
            version.to_owned(),
            "py3-none-any".to_owned(),
        );
        let wheel = Self {
            name,
            version,
            tag,
            requires_python: None,
            yanked: false,
            uploaded: None,
            headers: String::new(),
            files: Vec::new(),
        };
        let (path, text) = (
            format!("{}/__init__.py", wheel.module()),
            format!("__version__ = '{}'\n", wheel.version),
        );
        wheel.file(&path, text)
    }

    fn module(&self) -> String {
        self.name.replace('-', "_")
    }

    pub fn header(mut self, line: &str) -> Self {
        self.headers += &format!("{line}\n");
        self
    }

    pub fn needs(self, requirement: &str) -> Self {
        self.header(&format!("Requires-Dist: {requirement}"))
    }

    pub fn tag(self, tag: &str) -> Self {
        Self {
            tag: tag.to_owned(),
            ..self
        }
    }

    pub fn file(mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.retain(|(other, _)| other != path);
        self.files.push((path.to_owned(), bytes.into()));
        self
    }

    pub fn library(self, path: &str, library: &Library) -> Self {
        let tag = self.tag.replace("-any", "-manylinux1_x86_64");
        self.tag(&tag).file(path, library.bytes())
    }

    pub fn dist_info(&self) -> String {
        format!("{}-{}.dist-info", self.module(), self.version)
    }

    pub fn file_name(&self) -> String {
        format!("{}-{}-{}.whl", self.module(), self.version, self.tag)
    }

    pub fn metadata(&self) -> String {
        let python = self
            .requires_python
            .as_ref()
            .map_or(String::new(), |range| format!("Requires-Python: {range}\n"));
        format!(
            "Metadata-Version: 2.2\nName: {}\nVersion: {}\n{python}{}",
            self.name, self.version, self.headers
        )
    }

    pub fn members(&self) -> Vec<(String, Vec<u8>)> {
        let (mut members, info) = (self.files.clone(), self.dist_info());
        members.push((format!("{info}/METADATA"), self.metadata().into()));
        members.push((
            format!("{info}/WHEEL"),
            format!(
                "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {}\n",
                self.tag
            )
            .into(),
        ));
        let record: String = members
            .iter()
            .map(|(path, bytes)| format!("{path},,{}\n", bytes.len()))
            .collect();
        members.push((
            format!("{info}/RECORD"),
            format!("{record}{info}/RECORD,,\n").into(),
        ));
        members
    }

    pub fn bytes(&self) -> Vec<u8> {
        zip(&self.members())
    }

    /// As another installer would leave it.
    pub fn unpack(&self, site: &Path) {
        for (path, bytes) in self
            .members()
            .into_iter()
            .chain([(format!("{}/INSTALLER", self.dist_info()), "pip\n".into())])
        {
            std::fs::create_dir_all(site.join(&path).parent().unwrap()).unwrap();
            std::fs::write(site.join(path), bytes).unwrap();
        }
    }
}

/// Large members are stored, and small ones deflated. It checks no path, so that tests can make bad archives.
pub fn zip(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    let (mut body, mut table) = (Vec::new(), Vec::new());
    for (path, bytes) in members {
        let mut deflater =
            flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
        let (method, packed) = if bytes.len() > 1 << 16 {
            (0_u16, bytes.clone())
        } else {
            (
                8,
                deflater
                    .write_all(bytes)
                    .and_then(|()| deflater.finish())
                    .unwrap(),
            )
        };
        let sizes = [
            crc32fast::hash(bytes),
            packed.len() as u32,
            bytes.len() as u32,
        ]
        .map(u32::to_le_bytes)
        .concat();
        let shared = [
            &[20, 0, 0, 0][..],
            &method.to_le_bytes(),
            &[0, 0, 33, 0],
            &sizes,
            &(path.len() as u16).to_le_bytes(),
            &[0, 0],
        ]
        .concat();
        table.extend(
            [
                &b"PK\x01\x02\x14\x03"[..],
                &shared,
                &[0; 6],
                &(0o100644_u32 << 16).to_le_bytes(),
                &(body.len() as u32).to_le_bytes(),
                path.as_bytes(),
            ]
            .concat(),
        );
        body.extend([&b"PK\x03\x04"[..], &shared, path.as_bytes(), &packed].concat());
    }
    let count = (members.len() as u16).to_le_bytes();
    let end = [
        &b"PK\x05\x06\0\0\0\0"[..],
        &count,
        &count,
        &(table.len() as u32).to_le_bytes(),
        &(body.len() as u32).to_le_bytes(),
        &[0, 0],
    ]
    .concat();
    [body, table, end].concat()
}

/// Like [`zip`], it checks no path.
pub fn tar_gz(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        flate2::Compression::fast(),
    ));
    for (path, text) in members {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_size(text.len() as u64);
        header.set_mode(0o755);
        header.set_cksum();
        archive.append(&header, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}
