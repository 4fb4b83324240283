//! git's conflict markers, in the styles `merge`, `diff3` and `zdiff3`.

/// The attribute `conflict-marker-size` can make them longer.
const SHORTEST_MARKER: usize = 7;

/// The text as each side of a merge would have it. Both have what git merged by itself.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Sides {
    pub ours: String,
    pub theirs: String,
}

#[derive(Clone, Copy)]
struct Marker {
    sign: u8,
    length: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Shared,
    Ours,
    Base,
    Theirs,
}

/// The number of the first line that is a marker, counted from 1.
pub fn first_marker(source: &str) -> Option<usize> {
    let index = source.lines().position(|line| marker(line).is_some())?;
    Some(index + 1)
}

/// Markers that are left over from a conflict that was half resolved are dropped.
pub fn sides(source: &str) -> Sides {
    let mut sides = Sides::default();
    let mut section = Section::Shared;
    let mut open_length = 0;
    for line in source.split_inclusive('\n') {
        let Some(Marker { sign, length }) = marker(line) else {
            if matches!(section, Section::Shared | Section::Ours) {
                sides.ours.push_str(line);
            }
            if matches!(section, Section::Shared | Section::Theirs) {
                sides.theirs.push_str(line);
            }
            continue;
        };
        // A base that is itself a merge may hold conflicts, whose markers are longer.
        if section != Section::Shared && length != open_length {
            continue;
        }
        open_length = length;
        section = match (section, sign) {
            (_, b'<') => Section::Ours,
            (Section::Ours, b'|') => Section::Base,
            (Section::Ours | Section::Base, b'=') => Section::Theirs,
            (_, b'>') => Section::Shared,
            _ => section,
        };
    }
    sides
}

fn marker(line: &str) -> Option<Marker> {
    let sign = line.bytes().next().filter(|sign| b"<|=>".contains(sign))?;
    let length = line.bytes().take_while(|byte| *byte == sign).count();
    let after = line.as_bytes().get(length);
    let is_marker = length >= SHORTEST_MARKER && after.is_none_or(u8::is_ascii_whitespace);
    is_marker.then_some(Marker { sign, length })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expected() -> Sides {
        Sides {
            ours: "a\nours\nz\n".to_owned(),
            theirs: "a\ntheirs\nz\n".to_owned(),
        }
    }

    #[test]
    fn each_side_has_its_own_lines_and_the_shared_ones() {
        let source = "a\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic\nz\n";
        assert_eq!(sides(source), expected());
        assert_eq!(first_marker(source), Some(2));
    }

    #[test]
    fn the_base_is_left_out_with_any_conflict_of_its_own() {
        let base = "<<<<<<<<< one\nb\n=========\nc\n>>>>>>>>> two\n";
        let source =
            format!("a\n<<<<<<< x\nours\n||||||| y\n{base}=======\ntheirs\n>>>>>>> z\nz\n");
        assert_eq!(sides(&source), expected());
    }

    #[test]
    fn a_stray_marker_is_dropped() {
        assert_eq!(sides("a\n=======\nb\n>>>>>>> topic\n").ours, "a\nb\n");
    }
}
