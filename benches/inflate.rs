//! Inflates every member of a wheel and keeps nothing: the floor that `compare.py` holds the
//! scanner against.

#![allow(clippy::disallowed_methods, reason = "it prints its result")]

use std::error::Error;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};

use flate2::bufread::DeflateDecoder;
use rawzip::{RECOMMENDED_BUFFER_SIZE, ZipArchive};

// The same sizes as the scanner's.
const INPUT_BUFFER_SIZE: usize = 256 << 10;
const OUTPUT_BUFFER_SIZE: usize = 512 << 10;

fn main() -> Result<(), Box<dyn Error>> {
    // `cargo bench` passes flags of its own, and may name no wheel.
    let mut arguments = std::env::args().skip(1);
    if let Some(wheel) = arguments.find(|argument| argument.ends_with(".whl")) {
        writeln!(io::stdout(), "{} bytes", inflate_all(&wheel)?)?;
    }
    Ok(())
}

/// Returns how many bytes came out.
fn inflate_all(wheel: &str) -> Result<usize, Box<dyn Error>> {
    let mut output = vec![0; OUTPUT_BUFFER_SIZE];
    let archive = ZipArchive::from_file(File::open(wheel)?, &mut output)?;
    let mut entry_buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
    let mut entries = archive.entries(&mut entry_buffer);
    let mut total = 0;
    while let Some(entry) = entries.next_entry()? {
        let is_stored = entry.compressed_size_hint() == entry.uncompressed_size_hint();
        if is_stored {
            continue;
        }
        let member = archive.get_entry(entry.wayfinder())?;
        let input = BufReader::with_capacity(INPUT_BUFFER_SIZE, member.reader());
        let mut inflater = DeflateDecoder::new(input);
        loop {
            match inflater.read(&mut output)? {
                0 => break,
                length => total += length,
            }
        }
    }
    Ok(total)
}
