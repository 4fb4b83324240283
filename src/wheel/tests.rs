use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Binary, read_anything};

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
fn a_file_and_a_stream_both_list_the_entries_that_cuobjdump_does() {
    for (bytes, listing) in FIXTURES {
        let [file, stream] = read_anything(bytes);
        assert_eq!(file, stream);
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
    let fatbin = memchr::memmem::find(&bytes, &super::fatbin::MAGIC).unwrap();
    bytes[fatbin + 8..fatbin + 16].copy_from_slice(&(1_u64 << 60).to_le_bytes());
    assert!(read_anything(&bytes).into_iter().all(gives_no_verdict));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::with_cases(400) })]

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
        let fatbin = memchr::memmem::find(&bytes, &super::fatbin::MAGIC).unwrap();
        for (region, offset, value) in edits {
            let at = [offset % 64, fatbin + offset % 160, bytes.len() - 1 - offset][usize::from(region)];
            bytes[at] = value;
        }
        for binary in read_anything(&bytes).into_iter().flatten() {
            prop_assert!(binary.unreadable.is_none() || (binary.main.is_none() && binary.entries.is_empty()));
        }
    }
}
