//! A builder of tiny wheels.

use std::path::Path;

use super::{Library, zip};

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
    /// `spec` is `name version`. The wheel holds one module, which defines `__version__`.
    pub fn new(spec: &str) -> Self {
        let (name, version) = spec.split_once(' ').unwrap();
        let wheel = Self {
            name: name.to_owned(),
            version: version.to_owned(),
            tag: "py3-none-any".to_owned(),
            requires_python: None,
            yanked: false,
            uploaded: None,
            headers: String::new(),
            files: Vec::new(),
        };
        let path = format!("{}/__init__.py", wheel.module());
        wheel.file(&path, format!("__version__ = '{version}'\n"))
    }

    /// A wheel with one extension module, which has kernels for `archs`.
    pub fn with_kernels(spec: &str, archs: &str) -> Self {
        let wheel = Self::new(spec);
        let path = format!("{}/_C.so", wheel.module());
        wheel.library(&path, &Library::kernels(archs))
    }

    fn module(&self) -> String {
        self.name.replace('-', "_")
    }

    /// Adds a line to `METADATA`.
    pub fn header(mut self, line: &str) -> Self {
        self.headers += &format!("{line}\n");
        self
    }

    pub fn needs(self, requirement: &str) -> Self {
        self.header(&format!("Requires-Dist: {requirement}"))
    }

    /// `day` is like `2022-03-01`.
    pub fn dated(mut self, day: &str) -> Self {
        self.uploaded = Some(format!("{day}T12:00:00Z"));
        self
    }

    pub fn tag(mut self, tag: &str) -> Self {
        self.tag = tag.to_owned();
        self
    }

    /// Adds a file, or replaces it.
    pub fn file(mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.retain(|(other, _)| other != path);
        self.files.push((path.to_owned(), bytes.into()));
        self
    }

    /// Adds a shared library, which makes a pure wheel a Linux one.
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
        let mut text = format!(
            "Metadata-Version: 2.2\nName: {}\nVersion: {}\n",
            self.name, self.version
        );
        if let Some(range) = &self.requires_python {
            text += &format!("Requires-Python: {range}\n");
        }
        text + &self.headers
    }

    /// Every file of the archive, by path, with those of `.dist-info`.
    pub fn members(&self) -> Vec<(String, Vec<u8>)> {
        let info = self.dist_info();
        let tag = &self.tag;
        let wheel = format!("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n");
        let mut members = self.files.clone();
        members.push((format!("{info}/METADATA"), self.metadata().into()));
        members.push((format!("{info}/WHEEL"), wheel.into()));

        let mut record = String::new();
        for (path, bytes) in &members {
            record += &format!("{path},,{}\n", bytes.len());
        }
        record += &format!("{info}/RECORD,,\n");
        members.push((format!("{info}/RECORD"), record.into()));
        members
    }

    pub fn bytes(&self) -> Vec<u8> {
        zip(&self.members())
    }

    /// Installs the wheel into `site` as pip would.
    pub fn unpack(&self, site: &Path) {
        let mut files = self.members();
        files.push((format!("{}/INSTALLER", self.dist_info()), "pip\n".into()));
        for (path, bytes) in files {
            let path = site.join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, bytes).unwrap();
        }
    }
}
