//! A package that is pinned to an index, everywhere or only for some targets, extras or groups.

use uv_normalize::PackageName;
use uv_pep508::{MarkerEnvironment, MarkerTree};

use super::ExtraOrGroup;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IndexPin {
    pub package: PackageName,
    pub marker: MarkerTree,
    /// The one extra or group for which it holds.
    pub only: Option<ExtraOrGroup>,
}

/// One entry of a lock, for which a pin holds or does not.
#[derive(Clone, Copy)]
pub struct PinContext<'a> {
    pub markers: &'a MarkerEnvironment,
    /// The conflicting extras and groups that the entry leaves out. It has all the others.
    pub without: &'a [ExtraOrGroup],
}

impl IndexPin {
    pub fn everywhere(package: PackageName) -> Self {
        Self {
            package,
            marker: MarkerTree::TRUE,
            only: None,
        }
    }

    pub fn holds(&self, context: &PinContext) -> bool {
        let is_left_out = |list: &ExtraOrGroup| context.without.contains(list);
        let marker = self
            .marker
            .simplify_not_extras_with(|extra| is_left_out(&ExtraOrGroup::Extra(extra.clone())))
            .without_extras();
        !self.only.as_ref().is_some_and(is_left_out) && marker.evaluate(context.markers, &[])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::target;

    fn extra(name: &str) -> ExtraOrGroup {
        ExtraOrGroup::Extra(name.parse().unwrap())
    }

    fn holds_without_gpu(marker: &str, only: Option<ExtraOrGroup>) -> bool {
        let pin = IndexPin {
            marker: marker.parse().unwrap(),
            only,
            ..IndexPin::everywhere("a".parse().unwrap())
        };
        pin.holds(&PinContext {
            markers: &target().markers().unwrap(),
            without: &[extra("gpu")],
        })
    }

    #[test]
    fn a_pin_holds_only_where_its_marker_does() {
        assert!(holds_without_gpu("sys_platform == 'linux'", None));
        assert!(!holds_without_gpu("sys_platform == 'darwin'", None));
    }

    #[test]
    fn a_pin_holds_unless_its_extra_is_left_out() {
        assert!(holds_without_gpu("os_name == 'posix'", Some(extra("cpu"))));
        assert!(!holds_without_gpu("os_name == 'posix'", Some(extra("gpu"))));
    }

    #[test]
    fn an_extra_may_stand_in_the_marker() {
        assert!(holds_without_gpu("extra == 'cpu'", None));
        assert!(!holds_without_gpu("extra == 'gpu'", None));
    }
}
