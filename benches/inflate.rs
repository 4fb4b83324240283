//! Inflates every member of a wheel and keeps nothing: the floor that `compare.py` holds the scanner against.

use std::io::{self, BufReader, Read};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Some(path) = std::env::args()
        .skip(1)
        .find(|argument| argument.ends_with(".whl"))
    else {
        return Ok(());
    };
    let mut buffer = vec![0; 512 << 10];
    let archive = rawzip::ZipArchive::from_file(std::fs::File::open(path)?, &mut buffer)?;
    let (mut table, mut bytes) = (vec![0; rawzip::RECOMMENDED_BUFFER_SIZE], 0);
    let mut entries = archive.entries(&mut table);
    while let Some(entry) = entries.next_entry()? {
        if entry.compressed_size_hint() != entry.uncompressed_size_hint() {
            let member = archive.get_entry(entry.wayfinder())?;
            let mut inflater = flate2::bufread::DeflateDecoder::new(BufReader::with_capacity(
                256 << 10,
                member.reader(),
            ));
            while let read @ 1.. = inflater.read(&mut buffer)? {
                bytes += read;
            }
        }
    }
    Ok(io::Write::write_all(
        &mut io::stdout(),
        format!("{bytes} bytes\n").as_bytes(),
    )?)
}
