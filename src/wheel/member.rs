//! The files in a zip archive, and the rules that keep them safe to unpack.

use std::collections::HashSet;

use super::errors::invalid_wheel;
use crate::error::Result;

#[derive(Debug, Clone)]
pub struct Member {
    /// Relative, with no `.` or `..`.
    pub path: String,
    /// Where its local header is.
    pub offset: u64,
    pub compressed_size: u64,
    pub size: u64,
    pub crc: u32,
    pub deflated: bool,
    pub executable: bool,
}

/// A member's name as a path that stays inside the folder that it is unpacked to.
pub fn safe_path(name: &str) -> Result<String> {
    if name.starts_with('/') || name.split(['/', '\\']).any(|component| component == "..") {
        return Err(invalid_wheel(format!("the path {name} leaves its folder")));
    }
    if name.contains(['\0', '\n']) {
        let cause = format!("the path {name:?} holds a control character");
        return Err(invalid_wheel(cause));
    }
    let components: Vec<_> = name
        .split('/')
        .filter(|component| !matches!(*component, "" | "."))
        .collect();
    Ok(components.join("/"))
}

/// Members that overlap are how a small file inflates without end. `members` are sorted by offset.
pub fn check_no_overlap(members: &[Member], directory_start: u64) -> Result<()> {
    for (index, member) in members.iter().enumerate() {
        let next_start = members
            .get(index + 1)
            .map_or(directory_start, |next| next.offset);
        if member.offset.saturating_add(member.compressed_size) >= next_start {
            let cause = format!("{} overlaps what follows it", member.path);
            return Err(invalid_wheel(cause));
        }
    }
    Ok(())
}

/// Leaves one member for each path. Some real wheels hold a path twice, and as with pip, the later
/// one counts. A path that is both a file and a folder is an error.
pub fn resolve_path_conflicts(members: &mut Vec<Member>) -> Result<()> {
    let mut paths = HashSet::new();
    members.reverse();
    members.retain(|member| paths.insert(member.path.clone()));
    members.reverse();

    let mut folders = members
        .iter()
        .flat_map(|member| parent_folders(&member.path));
    match folders.find(|folder| paths.contains(*folder)) {
        Some(path) => Err(invalid_wheel(format!("{path} is both a file and a folder"))),
        None => Ok(()),
    }
}

/// `a/b/c` gives `a` and `a/b`.
fn parent_folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(path: &str, offset: u64) -> Member {
        Member {
            path: path.to_owned(),
            offset,
            compressed_size: 10,
            size: 10,
            crc: 0,
            deflated: false,
            executable: false,
        }
    }

    #[test]
    fn empty_and_dot_components_are_dropped() {
        assert_eq!(safe_path("./a//b/./c").unwrap(), "a/b/c");
    }

    #[test]
    fn a_path_may_not_leave_its_folder() {
        for name in ["/etc/x", "../x", "a/../../x", "a\\..\\x"] {
            assert!(safe_path(name).is_err(), "{name}");
        }
    }

    #[test]
    fn a_path_may_not_hold_a_newline() {
        assert!(safe_path("a\nb").is_err());
    }

    #[test]
    fn a_member_must_end_before_the_next_starts() {
        assert!(check_no_overlap(&[member("a", 0), member("b", 50)], 100).is_ok());
        assert!(check_no_overlap(&[member("a", 0), member("b", 5)], 100).is_err());
    }

    #[test]
    fn the_last_member_must_end_before_the_directory() {
        assert!(check_no_overlap(&[member("a", 95)], 100).is_err());
    }

    #[test]
    fn the_later_of_two_members_with_one_path_counts() {
        let mut members = vec![member("a", 0), member("b", 50), member("a", 100)];
        resolve_path_conflicts(&mut members).unwrap();
        let offsets: Vec<_> = members.iter().map(|member| member.offset).collect();
        assert_eq!(offsets, [50, 100]);
    }

    #[test]
    fn a_path_may_not_be_both_a_file_and_a_folder() {
        let mut members = vec![member("a/b", 0), member("a/b/c", 50)];
        assert!(resolve_path_conflicts(&mut members).is_err());
    }
}
