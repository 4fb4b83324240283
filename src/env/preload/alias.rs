//! A library that holds nothing, and makes one name stand for another.
//!
//! NVIDIA's wheels have `libcudnn.so.8` and no `libcudnn.so`, which PaddlePaddle opens. A link
//! would be found only on a search path. But glibc first looks among the sonames of what is loaded,
//! and `dlsym` searches a library's dependencies. So a loaded library whose soname is `libcudnn.so`,
//! and which needs `libcudnn.so.8`, serves.

use object::elf;

const HEADER_SIZE: u64 = 64;
const SEGMENT_HEADER_SIZE: u64 = 56;
const SEGMENT_COUNT: u64 = 3;
const SYMBOL_SIZE: u64 = 24;
const DYNAMIC_SIZE: u64 = 7 * 16;
/// The largest page size on the platforms that have CUDA.
const ALIGNMENT: u64 = 64 << 10;

// The parts of the file follow each other in this order.
const DYNAMIC_OFFSET: u64 = HEADER_SIZE + SEGMENT_COUNT * SEGMENT_HEADER_SIZE;
const SYMBOLS_OFFSET: u64 = DYNAMIC_OFFSET + DYNAMIC_SIZE;
const STRINGS_OFFSET: u64 = SYMBOLS_OFFSET + SYMBOL_SIZE;

// `object` has these as types of their own, and here they are only bytes.
const DT_NULL: u64 = 0;
const DT_NEEDED: u64 = 1;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_STRSZ: u64 = 10;
const DT_SYMENT: u64 = 11;
const DT_SONAME: u64 = 14;

/// A 64-bit little-endian library for this machine.
pub fn alias_library(name: &str, soname: &str) -> Vec<u8> {
    let strings = format!("\0{name}\0{soname}\0");
    let size = STRINGS_OFFSET + strings.len() as u64;
    let mut file = file_header();
    file.extend(segment_header(elf::PT_LOAD.0, 0, size, ALIGNMENT));
    file.extend(segment_header(
        elf::PT_DYNAMIC.0,
        DYNAMIC_OFFSET,
        DYNAMIC_SIZE,
        8,
    ));
    // Without this, the loader makes every thread's stack executable, or refuses to.
    file.extend(segment_header(elf::PT_GNU_STACK.0, 0, 0, 16));
    for (tag, value) in [
        (DT_SONAME, 1),
        (DT_NEEDED, name.len() as u64 + 2),
        (DT_STRTAB, STRINGS_OFFSET),
        (DT_STRSZ, strings.len() as u64),
        (DT_SYMTAB, SYMBOLS_OFFSET),
        (DT_SYMENT, SYMBOL_SIZE),
        (DT_NULL, 0),
    ] {
        file.extend(tag.to_le_bytes());
        file.extend(value.to_le_bytes());
    }
    // A symbol table starts with an empty entry, and this one has no other.
    file.extend([0; SYMBOL_SIZE as usize]);
    file.extend(strings.as_bytes());
    file
}

fn file_header() -> Vec<u8> {
    let machine = if cfg!(target_arch = "aarch64") {
        elf::EM_AARCH64
    } else {
        elf::EM_X86_64
    };
    let mut header = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    header.extend(elf::ET_DYN.0.to_le_bytes());
    header.extend(machine.0.to_le_bytes());
    header.extend(1_u32.to_le_bytes()); // e_version
    header.extend(0_u64.to_le_bytes()); // e_entry
    header.extend(HEADER_SIZE.to_le_bytes()); // e_phoff
    header.extend(0_u64.to_le_bytes()); // e_shoff
    header.extend(0_u32.to_le_bytes()); // e_flags
    for size in [HEADER_SIZE, SEGMENT_HEADER_SIZE, SEGMENT_COUNT] {
        header.extend((size as u16).to_le_bytes());
    }
    // It has no sections.
    header.resize(HEADER_SIZE as usize, 0);
    header
}

/// A segment that is mapped at its offset. The loader writes into the dynamic one.
fn segment_header(kind: u32, offset: u64, size: u64, alignment: u64) -> Vec<u8> {
    let mut header = kind.to_le_bytes().to_vec();
    header.extend((elf::PF_R.0 | elf::PF_W.0).to_le_bytes());
    for field in [offset, offset, offset, size, size, alignment] {
        header.extend(field.to_le_bytes());
    }
    header
}
