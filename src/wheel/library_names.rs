//! The names of shared libraries in a file's constants, which it may pass to `dlopen`.

use std::collections::BTreeSet;

use memchr::memmem;

use super::elf::{Elf, prefix};
use super::errors::ElfError;
use crate::model::is_shared_library;

/// The constants are searched in steps, each with this many bytes on either side for a whole name.
const SEARCH_STEP: u64 = 1 << 20;
const MAX_NAME: usize = 64;
/// A file with more is a list of libraries, and no user of them.
const MAX_NAMES: usize = 256;

pub fn named_libraries(elf: &Elf) -> Result<Vec<String>, ElfError> {
    let finder = memmem::Finder::new(b".so");
    let mut names = BTreeSet::new();
    for section in elf.sections_named(&[".rodata"])? {
        for step in section.clone().step_by(SEARCH_STEP as usize) {
            let start = step.saturating_sub(MAX_NAME as u64).max(section.start);
            let length = step - start + SEARCH_STEP + MAX_NAME as u64;
            let bytes = elf.bytes(prefix(&(start..section.end), length))?;
            for found in finder.find_iter(&bytes) {
                let is_in_step = (step..step + SEARCH_STEP).contains(&(start + found as u64));
                if is_in_step && names.len() < MAX_NAMES {
                    names.extend(name_around(&bytes, found));
                }
            }
        }
    }
    Ok(names.into_iter().collect())
}

/// The linker merges a string into any other that ends with it, so a name counts wherever it
/// stands: after a folder, or in a message.
fn name_around(bytes: &[u8], suffix: usize) -> Option<String> {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-+.".contains(byte);
    let (before, after) = bytes.split_at_checked(suffix)?;
    let stem = before.iter().rev().take(MAX_NAME).take_while(is_part);
    let rest = after.iter().take(MAX_NAME).take_while(is_part);
    let word = bytes.get(suffix - stem.count()..suffix + rest.count())?;
    let name = str::from_utf8(word).ok()?;
    // `libcudnn.so.%d` names no version, and neither does it name `libcudnn.so`.
    let is_name = name.starts_with("lib") && is_shared_library(name) && !name.ends_with('.');
    is_name.then(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_in(text: &str) -> Option<String> {
        name_around(text.as_bytes(), text.find(".so").unwrap())
    }

    #[test]
    fn a_name_is_found_alone_after_a_folder_and_in_a_message() {
        for text in [
            "\0libcublas.so.12\0",
            "/usr/lib/libcublas.so.12",
            "no libcublas.so.12 here",
        ] {
            assert_eq!(name_in(text).as_deref(), Some("libcublas.so.12"), "{text}");
        }
    }

    #[test]
    fn a_format_string_or_another_word_is_no_name() {
        for text in ["libcudnn.so.%d", "libx.source", "torch.sort", "glibc.so"] {
            assert_eq!(name_in(text), None, "{text}");
        }
    }
}
