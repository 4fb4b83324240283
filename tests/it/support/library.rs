//! Real ELF libraries that hold made-up fatbins, compiled with `cc`.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::sha256;

/// The values of a fatbin entry's `kind` field.
const PTX: u8 = 1;
const SASS: u8 = 2;

const ENTRY_HEADER_SIZE: u64 = 64;

#[derive(Clone, Default)]
pub struct Library {
    source: String,
    flags: Vec<String>,
}

impl Library {
    pub fn new() -> Self {
        Self::default()
    }

    /// A library with one small fatbin. `archs` is like `60 70 +70`, where `+` marks PTX.
    pub fn kernels(archs: &str) -> Self {
        Self::new().fatbin(archs, 64)
    }

    /// A stand-in for the driver's `libnvidia-ml.so.1`.
    pub fn nvml() -> Self {
        Self::new().code(include_str!("../../../fixtures/nvml.c"))
    }

    /// Adds a fatbin with an entry of `size` bytes for each of `archs`.
    pub fn fatbin(mut self, archs: &str, size: u64) -> Self {
        let total = archs.split_whitespace().count() as u64 * (ENTRY_HEADER_SIZE + size);
        let mut assembly = format!(
            ".section .nv_fatbin,\\\"a\\\"; .long 0xba55ed50; .short 1, 16; .quad {total};"
        );
        for arch in archs.split_whitespace() {
            let kind = if arch.starts_with('+') { PTX } else { SASS };
            let number = arch.trim_start_matches('+');
            assembly += &format!(
                ".short {kind}, 0x101; .long {ENTRY_HEADER_SIZE}; .quad {size}; .long 0, 0; \
                 .short 0, 6; .long {number}, 0, 0; .quad 0x11, 0, 0; .fill {size}, 1, 7;"
            );
        }
        self.source += &format!("__asm__(\"{assembly} .text\");\n");
        self
    }

    /// Adds C source.
    pub fn code(mut self, source: &str) -> Self {
        self.source += source;
        self
    }

    /// Adds a compiler flag.
    pub fn flag(mut self, flag: &str) -> Self {
        self.flags.push(flag.to_owned());
        self
    }

    /// Adds a `DT_NEEDED` entry.
    pub fn needs(self, name: &str) -> Self {
        let stub = Self::new().flag(&format!("-Wl,-soname,{name}")).path();
        self.flag("-Wl,--no-as-needed").flag(stub.to_str().unwrap())
    }

    /// The compiled library. It is cached by its source and flags, for all tests.
    pub fn path(&self) -> PathBuf {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let key = format!("{} {:?}", self.source, self.flags);
        let path = folder.join(sha256(key.as_bytes()));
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

    /// The library cut short, so that it cannot be parsed.
    pub fn truncated(&self) -> Vec<u8> {
        self.bytes()[..3000].to_vec()
    }
}
