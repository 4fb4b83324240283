//! A package's requirements by extra, so that each of many extras reads only its own.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::model::{ExtraName, Metadata, Requirement};

pub struct Extras {
    metadata: Arc<Metadata>,
    /// For each extra that is declared or named in a marker, the requirements that name it.
    positions: FxHashMap<ExtraName, Vec<usize>>,
}

impl Extras {
    fn of(metadata: &Arc<Metadata>) -> Self {
        let declared = metadata.extras.iter().flatten();
        let mut positions: FxHashMap<_, Vec<usize>> =
            declared.map(|extra| (extra.clone(), Vec::new())).collect();
        for (position, requirement) in metadata.requires.iter().enumerate() {
            requirement.marker.visit_extras(|_, extra| {
                let of_extra = positions.entry(extra.clone()).or_default();
                if of_extra.last() != Some(&position) {
                    of_extra.push(position);
                }
            });
        }
        Self {
            metadata: metadata.clone(),
            positions,
        }
    }

    /// The requirements whose markers name `extra`, in their order.
    pub fn requirements(&self, extra: &ExtraName) -> impl Iterator<Item = &Requirement> {
        let positions = self.positions.get(extra).into_iter().flatten();
        positions.map(|&position| &self.metadata.requires[position])
    }

    /// Is it certain that the package has no such extra?
    pub fn lacks(&self, extra: &ExtraName) -> bool {
        self.metadata.extras.is_some() && !self.positions.contains_key(extra)
    }
}

/// It goes by the metadata's address, which is not reused while an entry holds on to it.
#[derive(Default)]
pub struct ExtrasCache(FxHashMap<*const Metadata, Rc<Extras>>);

impl ExtrasCache {
    pub fn get(&mut self, metadata: &Arc<Metadata>) -> Rc<Extras> {
        let entry = self.0.entry(Arc::as_ptr(metadata));
        entry.or_insert_with(|| Extras::of(metadata).into()).clone()
    }
}
