//! A builder of tiny conda packages.

use std::io::Write;

use serde_json::{Value, json};

use super::{Server, sha256, zip};

/// What a package's files say in place of the path of their prefix.
const PLACEHOLDER: &str = "/opt/anaconda1anaconda2anaconda3";

#[derive(Clone)]
enum Content {
    File(Vec<u8>),
    Link(String),
}

#[derive(Clone)]
pub struct Tool {
    name: String,
    version: String,
    depends: Vec<String>,
    members: Vec<(String, Content)>,
    is_bz2: bool,
}

impl Tool {
    /// `spec` is `name version`.
    pub fn empty(spec: &str) -> Self {
        let (name, version) = spec.split_once(' ').unwrap();
        Self {
            name: name.to_owned(),
            version: version.to_owned(),
            depends: Vec::new(),
            members: Vec::new(),
            is_bz2: false,
        }
    }

    /// A package with one program of its own name, which prints `spec`.
    pub fn new(spec: &str) -> Self {
        let tool = Self::empty(spec);
        let name = tool.name.clone();
        tool.program(&name, &format!("echo {spec}"))
    }

    pub fn needs(mut self, spec: &str) -> Self {
        self.depends.push(spec.to_owned());
        self
    }

    /// Adds a shell script to `bin`. `@PREFIX@` in it is to become the prefix's path.
    pub fn program(self, name: &str, script: &str) -> Self {
        let text = format!("#!/bin/sh\n{script}\n").replace("@PREFIX@", PLACEHOLDER);
        self.file(&format!("bin/{name}"), text)
    }

    pub fn file(mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.members
            .push((path.to_owned(), Content::File(bytes.into())));
        self
    }

    pub fn link(mut self, path: &str, target: &str) -> Self {
        self.members
            .push((path.to_owned(), Content::Link(target.to_owned())));
        self
    }

    /// Packs it in conda's older format.
    pub fn bz2(mut self) -> Self {
        self.is_bz2 = true;
        self
    }

    pub fn file_name(&self) -> String {
        let extension = if self.is_bz2 { "tar.bz2" } else { "conda" };
        format!("{}-{}-0.{extension}", self.name, self.version)
    }

    pub fn record(&self) -> Value {
        json!({
            "name": self.name,
            "version": self.version,
            "build": "0",
            "build_number": 0,
            "subdir": "linux-64",
            "depends": self.depends,
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        let paths: Vec<_> = self.members.iter().map(path_entry).collect();
        let paths = json!({ "paths": paths, "paths_version": 1 });
        let info = [
            ("info/index.json", self.record()),
            ("info/paths.json", paths),
        ]
        .map(|(path, json)| (path.to_owned(), Content::File(json.to_string().into())));
        if self.is_bz2 {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
            encoder
                .write_all(&tar(&[&info[..], &self.members].concat()))
                .unwrap();
            return encoder.finish().unwrap();
        }
        let part = |name: &str, members: &[(String, Content)]| {
            (
                format!("{name}-{}.tar.zst", self.name),
                zstd::encode_all(&tar(members)[..], 1).unwrap(),
            )
        };
        zip(&[part("info", &info), part("pkg", &self.members)])
    }
}

fn path_entry((path, content): &(String, Content)) -> Value {
    let Content::File(bytes) = content else {
        return json!({ "_path": path, "path_type": "softlink" });
    };
    let mut entry = json!({ "_path": path, "path_type": "hardlink", "size_in_bytes": bytes.len(), "sha256": sha256(bytes) });
    if String::from_utf8_lossy(bytes).contains(PLACEHOLDER) {
        entry["prefix_placeholder"] = PLACEHOLDER.into();
        entry["file_mode"] = "text".into();
    }
    entry
}

fn tar(members: &[(String, Content)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in members {
        let mut header = tar::Header::new_gnu();
        // `set_path` would refuse `..`.
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_mode(0o755);
        let bytes = match content {
            Content::File(bytes) => &bytes[..],
            Content::Link(target) => {
                header.set_entry_type(tar::EntryType::Symlink);
                header.set_link_name(target).unwrap();
                &[]
            }
        };
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        archive.append(&header, bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

/// Lists stand-ins for the members of the `nvcc` family, with these versions of nvcc itself.
pub fn nvcc_family(server: &Server, versions: &[&str]) {
    for version in versions {
        let banner = format!("echo 'Cuda compilation tools, release {version}, V{version}.1'");
        let compiler = Tool::empty(&format!("cuda-nvcc-impl {version}.1"))
            .program("nvcc", &banner)
            .file("targets/x86_64-linux/include/cuda.h", "");
        server.add_tool(&compiler);
    }
    for version in ["12.4", "15.1"] {
        let gxx =
            Tool::empty(&format!("gxx {version}")).program("g++", &format!("echo g++ {version}"));
        server.add_tool(&gxx.needs("sysroot_linux-64"));
    }
    for spec in [
        "sysroot_linux-64 2.17",
        "sysroot_linux-64 2.28",
        "sysroot_linux-64 2.39",
        "cuda-driver-dev_linux-64 1",
    ] {
        server.add_tool(&Tool::empty(spec));
    }
    server.add_tool(&Tool::new("ninja 1.13"));
}
