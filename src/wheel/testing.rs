//! Tiny zip files for unit tests.

/// A zip file of these paths and contents, stored without compression. Nothing is checked, so it
/// can hold what no wheel should.
pub fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = Vec::new();
    let mut directory = Vec::new();
    for (path, content) in members {
        let fields = common_fields(path, content);
        directory.extend(b"PK\x01\x02\x14\x03");
        directory.extend(&fields);
        directory.extend([0; 10]); // No comment, disk 0, no attributes.
        directory.extend((archive.len() as u32).to_le_bytes());
        directory.extend(path.bytes());

        archive.extend(b"PK\x03\x04");
        archive.extend(&fields);
        archive.extend(path.bytes());
        archive.extend(content.bytes());
    }
    let directory_start = archive.len() as u32;
    let count = (members.len() as u16).to_le_bytes();
    archive.extend(&directory);
    archive.extend(b"PK\x05\x06\0\0\0\0");
    archive.extend(count.repeat(2)); // On this disk, and in all.
    archive.extend((directory.len() as u32).to_le_bytes());
    archive.extend(directory_start.to_le_bytes());
    archive.extend([0; 2]); // No comment.
    archive
}

/// Version 1.0 of the package `a`, whose one module is `a/__init__.py`.
pub fn tiny_wheel() -> Vec<u8> {
    let metadata = "Metadata-Version: 2.1\nName: a\nVersion: 1.0\nRequires-Dist: b\n\nAbout a.";
    zip(&[
        ("a/__init__.py", "x = 1\n"),
        ("a-1.0.dist-info/METADATA", metadata),
    ])
}

/// The fields that a member's local header and its entry in the central directory share.
fn common_fields(path: &str, content: &str) -> Vec<u8> {
    let mut fields = vec![20, 0]; // Version 2.0 can read it.
    fields.extend([0; 8]); // No flags, compression, time or date.
    fields.extend(crc32fast::hash(content.as_bytes()).to_le_bytes());
    fields.extend((content.len() as u32).to_le_bytes().repeat(2)); // Compressed, and not.
    fields.extend((path.len() as u16).to_le_bytes());
    fields.extend([0; 2]); // No extra field.
    fields
}
