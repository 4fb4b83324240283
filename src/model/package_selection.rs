//! The packages to which a setting such as `no-build` applies.

use std::collections::BTreeSet;

use serde::Deserialize;
use uv_normalize::PackageName;

/// A manifest writes this as `true`, `false` or a list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "WrittenSelection")]
pub enum PackageSelection {
    #[default]
    None,
    All,
    Only(BTreeSet<PackageName>),
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected true, false or a list of package names"
)]
enum WrittenSelection {
    Switch(bool),
    List(BTreeSet<PackageName>),
}

impl From<WrittenSelection> for PackageSelection {
    fn from(written: WrittenSelection) -> Self {
        match written {
            WrittenSelection::Switch(false) => Self::None,
            WrittenSelection::Switch(true) => Self::All,
            WrittenSelection::List(names) => Self::Only(names),
        }
    }
}

impl PackageSelection {
    pub fn contains(&self, name: &PackageName) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Only(names) => names.contains(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn selection(written: Value) -> PackageSelection {
        serde_json::from_value(written).unwrap()
    }

    #[test]
    fn a_switch_selects_all_or_none_and_a_list_its_own_names() {
        let name = "a".parse().unwrap();
        let written = [json!(true), json!(false), json!(["a"]), json!(["b"])];
        let selected = written.map(|written| selection(written).contains(&name));
        assert_eq!(selected, [true, false, true, false]);
    }

    #[test]
    fn the_words_that_a_lock_records_are_normalized_and_sorted() {
        let names = ["a", "b-c"].map(|name| name.parse().unwrap());
        assert_eq!(
            selection(json!(["B_c", "a"])),
            PackageSelection::Only(names.into())
        );
        assert_eq!(selection(json!(true)), PackageSelection::All);
    }
}
