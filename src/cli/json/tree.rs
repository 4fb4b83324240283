//! The object of `tree`.

use serde::Serialize;

use super::lock::LockedPackage;
use super::tool::Tools;
use crate::project::LockedTarget;

#[derive(Serialize)]
pub struct Tree<'a> {
    targets: Vec<Target<'a>>,
}

#[derive(Serialize)]
struct Target<'a> {
    name: &'a str,
    packages: Vec<LockedPackage<'a>>,
    #[serde(flatten)]
    tools: Tools<'a>,
}

impl<'a> Tree<'a> {
    pub fn new(targets: &'a [LockedTarget]) -> Self {
        let targets = targets.iter().map(|target| Target {
            name: target.name.as_str(),
            packages: target.packages.iter().map(LockedPackage::new).collect(),
            tools: Tools::new(target),
        });
        Self {
            targets: targets.collect(),
        }
    }
}
