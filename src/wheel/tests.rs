//! Reads real libraries, whole and damaged, both as files and as streams.

use memchr::memmem;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Binary, fatbin, read_anything};

/// Each library, and the entries that `cuobjdump` lists for it.
const FIXTURES: [(&[u8], &str); 3] = [
    (
        include_bytes!("../../fixtures/plain.so"),
        include_str!("../../fixtures/plain.txt"),
    ),
    (
        include_bytes!("../../fixtures/suffixes.so"),
        include_str!("../../fixtures/suffixes.txt"),
    ),
    (
        include_bytes!("../../fixtures/ptx-only.so"),
        include_str!("../../fixtures/ptx-only.txt"),
    ),
];

fn main_code(bytes: &[u8]) -> String {
    let [file, _] = read_anything(bytes);
    let code = file.unwrap().main.unwrap().code;
    format!("{} / {} / {}", code.sass, code.ptx, code.toolkit.unwrap())
}

#[test]
fn a_stream_reads_like_a_file() {
    for (bytes, _) in FIXTURES {
        let [file, stream] = read_anything(bytes);
        assert_eq!(file, stream);
    }
}

#[test]
fn the_entries_are_those_that_cuobjdump_lists() {
    for (bytes, listing) in FIXTURES {
        let [file, _] = read_anything(bytes);
        let entries = file.unwrap().entries;
        let ours: Vec<_> = entries
            .iter()
            .flat_map(|(name, &count)| vec![name.as_str(); count as usize])
            .collect();
        assert_eq!(ours, listing.lines().collect::<Vec<_>>());
    }
}

#[test]
fn the_main_code_keeps_suffixes_and_names_its_compiler() {
    assert_eq!(main_code(FIXTURES[0].0), "6.0 8.6 / 8.6 / 12.9");
    assert_eq!(
        main_code(FIXTURES[1].0),
        "9.0 9.0a 10.0f 12.0 / 9.0a 10.0f / 12.9"
    );
    assert_eq!(main_code(FIXTURES[2].0), " / 7.5 / 12.9");
}

fn gives_no_verdict(binary: Option<Binary>) -> bool {
    binary.is_some_and(|binary| binary.unreadable.is_some() && binary.main.is_none())
}

#[test]
fn a_fatbin_that_claims_more_than_its_section_is_unreadable() {
    let mut bytes = FIXTURES[0].0.to_vec();
    let fatbin = memmem::find(&bytes, &fatbin::MAGIC).unwrap();
    bytes[fatbin + 8..fatbin + 16].copy_from_slice(&(1_u64 << 60).to_le_bytes());
    assert!(read_anything(&bytes).into_iter().all(gives_no_verdict));
}

fn repeatable() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::with_cases(400)
    }
}

proptest! {
    #![proptest_config(repeatable())]

    #[test]
    fn a_cut_off_library_is_unreadable(fixture in 0..3_usize, share in 0.001..0.999_f64) {
        let bytes = FIXTURES[fixture].0;
        let cut = &bytes[..(bytes.len() as f64 * share) as usize];
        prop_assert!(read_anything(cut).into_iter().all(gives_no_verdict));
    }

    #[test]
    fn a_corrupt_library_is_read_or_called_unreadable_and_never_both(
        fixture in 0..3_usize,
        edits in prop::collection::vec((0..3_u8, 0..2048_usize, any::<u8>()), 1..12),
    ) {
        let mut bytes = FIXTURES[fixture].0.to_vec();
        let fatbin = memmem::find(&bytes, &fatbin::MAGIC).unwrap();
        for (region, offset, value) in edits {
            let elf_header = offset % 64;
            let fatbin_header = fatbin + offset % 160;
            let section_headers = bytes.len() - 1 - offset;
            bytes[[elf_header, fatbin_header, section_headers][usize::from(region)]] = value;
        }
        for binary in read_anything(&bytes).into_iter().flatten() {
            let has_code = binary.main.is_some() || !binary.entries.is_empty();
            prop_assert!(binary.unreadable.is_none() || !has_code);
        }
    }
}
