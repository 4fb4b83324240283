//! The list of what a stored wheel holds, by which a change to it is noticed.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, openat, statat};

use super::v1;
use crate::cuda::GpuCode;
use crate::error::Result;
use crate::model::{Library, Sha256};
use crate::wheel::{self, Binary};

const MAX_READ_BUFFER_SIZE: u64 = 256 << 10;

#[derive(Debug, Clone)]
pub struct WheelContents {
    /// The wheel's file name.
    pub file: String,
    pub sha256: Sha256,
    pub size: u64,
    /// The modification time that every member was given, in seconds. An edit through a hard link
    /// changes it.
    pub stamp: u64,
    pub members: Vec<StoredMember>,
    pub binaries: Vec<Binary>,
}

#[derive(Debug, Clone)]
pub struct StoredMember {
    pub path: String,
    pub size: u64,
    pub crc: u32,
}

impl StoredMember {
    /// Is the file at `path` in `folder` still this member? Its size and `mtime` tell, unless only
    /// the time differs, as after `cp`. Then the file is read.
    pub fn is_at(&self, folder: &OwnedFd, path: &str, mtime: u64) -> bool {
        let Ok(stat) = statat(folder, path, AtFlags::SYMLINK_NOFOLLOW) else {
            return false;
        };
        stat.st_size as u64 == self.size
            && (stat.st_mtime as u64 == mtime || self.crc_matches(folder, path))
    }

    pub(super) fn crc_matches(&self, folder: &OwnedFd, path: &str) -> bool {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let Ok(mut file) = openat(folder, path, flags, Mode::empty()).map(File::from) else {
            return false;
        };
        let mut crc = crc32fast::Hasher::new();
        let mut buffer = vec![0; self.size.clamp(1, MAX_READ_BUFFER_SIZE) as usize];
        loop {
            match file.read(&mut buffer) {
                Ok(0) => return crc.finalize() == self.crc,
                Ok(read) => crc.update(&buffer[..read]),
                Err(_) => return false,
            }
        }
    }
}

impl WheelContents {
    pub const FILE: &str = v1::CONTENTS_FILE;

    /// `None` if the file is missing or damaged.
    pub fn read(path: &Path) -> Option<Self> {
        Self::from_json(&std::fs::read(path).ok()?)
    }

    /// Every install reads this for every package, so the paths are moved and not copied.
    pub fn from_json(json: &[u8]) -> Option<Self> {
        let wire: v1::Contents = serde_json::from_slice(json).ok()?;
        Some(Self {
            file: wire.file,
            sha256: wire.sha256,
            size: wire.size,
            stamp: wire.stamp,
            members: wire.members.into_iter().map(member_from_wire).collect(),
            binaries: wire.binaries.into_iter().map(binary_from_wire).collect(),
        })
    }

    /// The bytes of [`Self::FILE`].
    pub fn to_json(&self) -> io::Result<Vec<u8>> {
        Ok(serde_json::to_vec(&self.to_wire())?)
    }

    fn to_wire(&self) -> v1::Contents<'_> {
        v1::Contents {
            file: self.file.clone(),
            sha256: self.sha256,
            size: self.size,
            stamp: self.stamp,
            members: self.members.iter().map(member_to_wire).collect(),
            binaries: self.binaries.iter().cloned().map(binary_to_wire).collect(),
        }
    }

    pub fn dist_info(&self) -> Result<&str> {
        let paths = self.members.iter().map(|member| member.path.as_str());
        wheel::dist_info(paths).map_err(|error| error.about(&self.file))
    }

    pub fn inflated_size(&self) -> u64 {
        self.members.iter().map(|member| member.size).sum()
    }
}

fn member_from_wire(v1::Member(path, size, crc): v1::Member) -> StoredMember {
    StoredMember {
        path: path.into_owned(),
        size,
        crc,
    }
}

fn member_to_wire(member: &StoredMember) -> v1::Member<'_> {
    v1::Member(Cow::Borrowed(&member.path), member.size, member.crc)
}

fn binary_from_wire(wire: v1::Binary) -> Binary {
    let main = wire.main.map(|main| Library {
        name: main.name,
        code: GpuCode {
            toolkit: main.cuda,
            sass: main.sass,
            ptx: main.ptx,
            ptx_version: main.ptx_version,
        },
        bytes: main.bytes,
        glibc: None,
    });
    Binary {
        path: wire.path,
        needed: wire.needed,
        named: wire.named,
        glibc: wire.glibc,
        main,
        entries: wire.entries,
        unreadable: wire.unreadable,
    }
}

fn binary_to_wire(binary: Binary) -> v1::Binary {
    let main = binary.main.map(|library| v1::MainCode {
        name: library.name,
        cuda: library.code.toolkit,
        sass: library.code.sass,
        ptx: library.code.ptx,
        ptx_version: library.code.ptx_version,
        bytes: library.bytes,
    });
    v1::Binary {
        path: binary.path,
        needed: binary.needed,
        named: binary.named,
        glibc: binary.glibc,
        main,
        entries: binary.entries,
        unreadable: binary.unreadable,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What gpuenv 0.1.0 wrote for a wheel with `fixtures/plain.so` and a broken library.
    const WRITTEN_BY_0_1_0: &str = concat!(
        r#"{"file":"a-1.0-py3-none-any.whl","#,
        r#""sha256":"8893c5ce5152cde65c1cb6fae38419ceb72097580ccfcf278b2ad92902cac689","#,
        r#""size":23275,"stamp":1798204222,"#,
        r#""members":[["a/k.so",22760,1026259440],["a/bad.so",4,2805646417],"#,
        r#"["a-1.0.dist-info/METADATA",48,3974426558],["a-1.0.dist-info/WHEEL",19,641419404]],"#,
        r#""binaries":[{"path":"a/k.so","needed":["libc.so.6"],"glibc":"2.2","#,
        r#""main":{"name":"a/k.so","cuda":"12.9","sass":"6.0 8.6","ptx":"8.6","#,
        r#""ptx-version":"8.8","bytes":8128},"#,
        r#""entries":{"compute_86":1,"sm_60":1,"sm_86":1},"unreadable":null},"#,
        r#"{"path":"a/bad.so","needed":[],"glibc":null,"main":null,"entries":{},"#,
        r#""unreadable":"its ELF header is corrupt"}]}"#,
    );

    fn contents() -> WheelContents {
        WheelContents::from_json(WRITTEN_BY_0_1_0.as_bytes()).unwrap()
    }

    #[test]
    fn the_contents_of_0_1_0_are_written_back_byte_for_byte() {
        let json = String::from_utf8(contents().to_json().unwrap()).unwrap();
        assert_eq!(json, WRITTEN_BY_0_1_0);
    }

    #[test]
    fn a_binary_that_0_1_0_recorded_equals_a_fresh_reading_once_completed() {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/plain.so");
        let fresh = Binary::read_file("a/k.so", &fixture);
        let mut recorded = contents().binaries.remove(0);
        recorded.complete(&fixture);
        assert_eq!(Some(recorded), fresh);
    }
}
