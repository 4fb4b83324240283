//! One entry point to every parser of binary files, for the fuzzer and for property tests.

use std::io::{self, Read};

use super::binary::Binary;
use super::directory::CentralDirectory;
use super::elf::{Elf, ReadAt};
use super::elf_stream::ElfStream;
use super::scan::Scan;
use crate::model::{PackageRules, Rules};
use crate::net::FilePart;

/// No power of two, so that chunks end in the middle of the structures that are looked for.
const CHUNK_SIZE: usize = 1000;

struct InMemory<'a>(&'a [u8]);

impl ReadAt for InMemory<'_> {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut rest = self.0.get(offset as usize..).unwrap_or_default();
        rest.read_exact(buffer)
    }
}

/// Parses any bytes as a wheel and as a library. Returns the library as read from a file, and as
/// read from a stream.
pub fn read_anything(bytes: &[u8]) -> [Option<Binary>; 2] {
    if let Ok(directory) = CentralDirectory::parse(&FilePart::whole(bytes.to_vec())) {
        let _ = Scan::from_stream(
            bytes,
            &directory,
            &PackageRules::default(),
            &Rules::default(),
        );
    }
    let file = InMemory(bytes);
    let size = bytes.len() as u64;
    if let Ok(Some(elf)) = Elf::open(&file, size) {
        let _ = elf.for_each_symbol(|_, _| ());
        let _ = elf.has_executable_stack();
    }
    let mut stream = ElfStream::new();
    for chunk in bytes.chunks(CHUNK_SIZE) {
        stream.feed(chunk);
    }
    [Binary::read("x.so", &file, size), stream.finish("x.so")]
}
