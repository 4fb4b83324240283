//! Tells whether names or requirements are sorted, and where a new one belongs among them.
//!
//! Two branches that each append to a list change the same place, which git cannot merge.

type SortKey = fn(&str) -> String;

/// The orders in which people and tools sort, with the commonest first.
const SORT_KEYS: [SortKey; 4] = [normalized_name, name, str::to_lowercase, str::to_owned];

/// The order that some items are in.
pub struct Order {
    key: SortKey,
    keys: Vec<String>,
}

impl Order {
    /// `None` if they are in none.
    pub fn of(items: &[&str]) -> Option<Self> {
        SORT_KEYS.into_iter().find_map(|key| {
            let keys: Vec<_> = items.iter().map(|item| key(item)).collect();
            keys.is_sorted().then_some(Self { key, keys })
        })
    }

    /// How many of the items come before `new`.
    pub fn position(&self, new: &str) -> usize {
        let new = (self.key)(new);
        self.keys.partition_point(|old| *old <= new)
    }

    pub fn sort(&self, items: &mut [String]) {
        items.sort_by_cached_key(|item| (self.key)(item));
    }
}

/// The name that starts a requirement, in lower case.
fn name(item: &str) -> String {
    let item = item.trim_start().trim_start_matches("-e ").trim_start();
    let end = item.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
    item[..end.unwrap_or(item.len())].to_lowercase()
}

fn normalized_name(item: &str) -> String {
    name(item).replace(['_', '.'], "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn position(items: &[&str], new: &str) -> Option<usize> {
        Some(Order::of(items)?.position(new))
    }

    #[test]
    fn only_the_name_counts() {
        let items = ["-e lib @ ./lib", "Torch>=2", "torch_scatter", "torchvision"];
        assert_eq!(position(&items, "torch-cluster"), Some(2));
    }

    #[test]
    fn capitals_may_come_first() {
        assert_eq!(position(&["Pillow", "numpy"], "PyYAML"), Some(1));
    }

    #[test]
    fn a_list_in_no_order_has_no_position() {
        assert_eq!(position(&["torch", "numpy"], "scipy"), None);
    }
}
