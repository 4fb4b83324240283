//! Writers of zip and tar archives. They validate nothing, so that tests can make bad archives.

use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder};
use sha2::Digest;

const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
const CENTRAL_HEADER: &[u8] = b"PK\x01\x02";
const END_OF_DIRECTORY: &[u8] = b"PK\x05\x06";

const STORED: u16 = 0;
const DEFLATED: u16 = 8;

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(sha2::Sha256::digest(bytes))
}

/// The compression method and the data. Large members are stored, to keep the tests fast.
fn compress(bytes: &[u8]) -> (u16, Vec<u8>) {
    if bytes.len() > 1 << 16 {
        return (STORED, bytes.to_vec());
    }
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    (DEFLATED, encoder.finish().unwrap())
}

pub fn zip(members: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut archive = Vec::new();
    let mut directory = Vec::new();
    for (path, bytes) in members {
        let (method, compressed) = compress(bytes);

        // The fields that the local header and the central header have in common.
        let mut common = vec![20, 0, 0, 0]; // Version needed, and flags.
        common.extend(method.to_le_bytes());
        common.extend([0, 0, 33, 0]); // 1980-01-01 00:00.
        common.extend(crc32fast::hash(bytes).to_le_bytes());
        common.extend((compressed.len() as u32).to_le_bytes());
        common.extend((bytes.len() as u32).to_le_bytes());
        common.extend((path.len() as u16).to_le_bytes());
        common.extend([0, 0]); // No extra field.

        directory.extend(CENTRAL_HEADER);
        directory.extend([20, 3]); // Made by version 2.0, on Unix.
        directory.extend(&common);
        directory.extend([0; 6]); // No comment, disk 0, and no internal attributes.
        directory.extend((0o100644_u32 << 16).to_le_bytes());
        directory.extend((archive.len() as u32).to_le_bytes());
        directory.extend(path.as_bytes());

        archive.extend(LOCAL_HEADER);
        archive.extend(common);
        archive.extend(path.as_bytes());
        archive.extend(compressed);
    }
    let directory_offset = archive.len() as u32;
    let count = members.len() as u16;
    archive.extend(&directory);
    archive.extend(END_OF_DIRECTORY);
    archive.extend([0; 4]); // Disk numbers.
    archive.extend(count.to_le_bytes());
    archive.extend(count.to_le_bytes());
    archive.extend((directory.len() as u32).to_le_bytes());
    archive.extend(directory_offset.to_le_bytes());
    archive.extend([0, 0]); // No comment.
    archive
}

/// Makes the central directory of a [`zip`] claim that each member whose path starts with `prefix`
/// unpacks to nearly 4 GiB.
pub fn claim_huge_members(archive: &mut [u8], prefix: &str) {
    const SIZE_FIELD: usize = 24;
    const PATH_FIELD: usize = 46;

    let offset_field = &archive[archive.len() - 6..archive.len() - 2];
    let directory_offset = u32::from_le_bytes(offset_field.try_into().unwrap());
    for start in directory_offset as usize..archive.len() {
        let entry = &mut archive[start..];
        if entry.starts_with(CENTRAL_HEADER) && entry[PATH_FIELD..].starts_with(prefix.as_bytes()) {
            entry[SIZE_FIELD..SIZE_FIELD + 4].copy_from_slice(&0xffff_fff0_u32.to_le_bytes());
        }
    }
}

pub fn tar_gz(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, text) in members {
        let mut header = tar::Header::new_old();
        // `set_path` would refuse `..`.
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_size(text.len() as u64);
        header.set_mode(0o755);
        header.set_cksum();
        archive.append(&header, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}
