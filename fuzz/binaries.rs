//! Feeds arbitrary bytes to the parsers of wheels, ELF files and fatbins.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| gpuenv::fuzz(bytes));
