//! PubGrub's three questions: which package next, which build of it, and what that build requires.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;
use std::rc::Rc;
use std::task::{Poll, ready};

use pubgrub::{Dependencies, DependencyProvider, PackageResolutionStatistics, VersionSet};
use uv_pep508::MarkerEnvironment;
use uv_platform_tags::Tags;

use super::agreement::Topic;
use super::edges::Edge;
use super::picks::CandidateSet;
use super::scout::Prefetcher;
use super::{CandidateList, CandidateSource, Solution, SolverTask};
use crate::error::{Error, Result};
use crate::model::{ExtraName, PackageName, Role, Rules};

/// A package that has given way this often is probably stuck behind an earlier choice, and is moved ahead of it.
const PATIENCE: usize = 5;

/// The name of a shelf. A family may have the name of one of its members.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub package: PackageName,
    pub is_family: bool,
}

impl Name {
    pub fn package(name: &PackageName) -> Self {
        Self {
            package: name.clone(),
            is_family: false,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Node {
    Root,
    /// A build of a package, or of one of its extras.
    Choice(Name, Option<ExtraName>),
    /// The metadata of a build that has been chosen.
    Details(Name, Option<ExtraName>),
    Agree(Topic),
}

impl Node {
    pub fn name(&self) -> Option<&Name> {
        match self {
            Self::Choice(name, _) | Self::Details(name, _) => Some(name),
            Self::Root | Self::Agree(_) => None,
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("the facts or the order have changed")]
    Again,
    #[error(transparent)]
    Failed(#[from] Error),
}

/// What is decided when, the last first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    Agreement,
    Other,
    Companion,
    Framework,
    Host,
    /// It leads to a framework, and may cap it. The other way round, the newest torch drags vllm down to 0.2.2.
    Above,
    Forced,
}

pub struct Solver<'a> {
    pub task: &'a SolverTask,
    pub book: &'a Rules,
    pub source: &'a dyn CandidateSource,
    pub markers: MarkerEnvironment,
    tags: Tags,
    /// Packages for which a stand-in is installed.
    pub replaced: BTreeMap<PackageName, PackageName>,
    pub state: RefCell<State>,
    pub scout: RefCell<Prefetcher>,
}

#[derive(Default)]
pub struct State {
    pub shelves: HashMap<Name, Rc<CandidateList>>,
    pub edges: HashMap<(Node, u32), Vec<Edge>>,
    /// The `==` pins of frameworks.
    pub framework_pins: HashMap<PackageName, HashSet<CandidateSet>>,
    pub unreadable: BTreeMap<String, Error>,
    /// Packages in the order met. Those that were moved ahead are negative.
    order: HashMap<PackageName, i64>,
    attempts: HashMap<Name, BTreeSet<u32>>,
    /// What each package could still be, when it was last chosen.
    open: HashMap<Name, CandidateSet>,
}

impl State {
    pub fn meet(&mut self, name: &PackageName) {
        let next = self.order.len() as i64;
        self.order.entry(name.clone()).or_insert(next);
    }

    pub fn has_met(&self, name: &PackageName) -> bool {
        self.order.contains_key(name)
    }
}

impl<'a> Solver<'a> {
    pub fn new(
        task: &'a SolverTask,
        book: &'a Rules,
        source: &'a dyn CandidateSource,
    ) -> Result<Self> {
        let (markers, tags) = (task.target.markers()?, task.target.tags()?);
        Ok(Self {
            task,
            book,
            source,
            markers,
            tags,
            replaced: BTreeMap::new(),
            state: RefCell::default(),
            scout: RefCell::default(),
        })
    }

    pub fn start_over(&mut self) {
        self.state.get_mut().edges.clear();
    }

    /// Where the solution holds packages that own the same files, takes the first for all. True if any was new.
    pub fn replace_stand_ins(&mut self, solution: &Solution) -> bool {
        let before = self.replaced.len();
        for names in &self.book.stand_ins {
            let mut present = names.iter().filter(|name| solution.get(name).is_some());
            let Some(first) = present.next() else {
                continue;
            };
            self.replaced
                .extend(present.map(|other| (other.clone(), first.clone())));
        }
        self.replaced.len() > before
    }

    /// Waits for an answer, and lets the scout act on all others that arrive meanwhile.
    pub fn until_ready<T>(&self, mut poll: impl FnMut() -> Poll<T>) -> T {
        loop {
            if let Poll::Ready(value) = poll() {
                return value;
            }
            self.advance_scout();
            self.source.wait();
        }
    }

    pub fn shelf(&self, name: &Name) -> Result<Rc<CandidateList>> {
        self.until_ready(|| self.poll_shelf(name))
    }

    pub fn poll_shelf(&self, name: &Name) -> Poll<Result<Rc<CandidateList>>> {
        if let Some(shelf) = self.state.borrow().shelves.get(name) {
            return Poll::Ready(Ok(shelf.clone()));
        }
        let shelf = match self
            .book
            .families
            .get(&name.package)
            .filter(|_| name.is_family)
        {
            Some(family) => {
                // All are asked for before any is waited for.
                let polls: Vec<_> = family
                    .members
                    .iter()
                    .map(|member| self.poll_shelf(&Name::package(&member.package)))
                    .collect();
                let mut members = Vec::new();
                for poll in polls {
                    members.push(ready!(poll)?);
                }
                let own = family
                    .members
                    .iter()
                    .position(|member| member.package == name.package)
                    .map(|index| &*members[index]);
                CandidateList::of_family(
                    self.task,
                    family,
                    &members.iter().map(|shelf| &**shelf).collect::<Vec<_>>(),
                    own,
                )
            }
            None => {
                let offers = ready!(self.source.builds(self.task, &name.package))?;
                CandidateList::of_package(self.task, self.book, &self.tags, &name.package, &offers)
            }
        };
        Poll::Ready(Ok(self
            .state
            .borrow_mut()
            .shelves
            .entry(name.clone())
            .or_insert(Rc::new(shelf))
            .clone()))
    }

    /// Is all of `picks` within one of a framework's pins? Such a library only ever warns.
    pub fn is_framework_pin(&self, name: &Name, picks: &CandidateSet) -> bool {
        self.state
            .borrow()
            .framework_pins
            .get(&name.package)
            .is_some_and(|pins| pins.iter().any(|pin| picks.subset_of(pin)))
    }

    pub fn best(&self, name: &Name, shelf: &CandidateList, picks: &CandidateSet) -> Option<u32> {
        let mut usable = shelf
            .usable(picks, self.is_framework_pin(name, picks))
            .peekable();
        let first = *usable.peek()?;
        let is_untouched = self.turn(name) == Turn::Other && !self.book.is_vendor(&name.package);
        let shared =
            self.task.preferences.shared.get(&name.package).filter(|_| {
                is_untouched && !self.task.preferences.locked.contains_key(&name.package)
            });
        shared
            .and_then(|version| {
                usable.find(|&place| shelf.at(place).info.build.version == *version)
            })
            .or(Some(first))
    }

    pub fn turn(&self, name: &Name) -> Turn {
        match self.book.for_package(&name.package).role {
            _ if self.book.is_primary_framework(&name.package) => Turn::Host,
            _ if self.book.families.contains_key(&name.package) => Turn::Framework,
            Some(Role::Framework) => Turn::Framework,
            Some(Role::Companion) => Turn::Companion,
            Some(Role::Extension) => Turn::Above,
            None if self.scout.borrow().leads_to_framework(&name.package) => Turn::Above,
            _ => Turn::Other,
        }
    }

    /// Called as a build's metadata is asked for. Once a package has had to give way, its next builds are asked for too.
    pub fn note_attempt(&self, name: &Name, place: u32) -> Result<(), Stop> {
        let (attempts, open) = {
            let mut state = self.state.borrow_mut();
            let attempts = state.attempts.entry(name.clone()).or_default();
            if !attempts.insert(place) {
                return Ok(());
            }
            (attempts.len(), state.open.get(name).cloned())
        };
        let shelf = self.shelf(name)?;
        if let Some(open) = open.filter(|_| attempts > 1) {
            let alike = shelf
                .usable(&open, false)
                .map(|next| shelf.at(next))
                .filter(|next| next.info.build.index == shelf.at(place).info.build.index);
            for next in alike.take((attempts * 2).min(16)) {
                let _ = next.file.as_ref().map(|file| {
                    self.source.metadata(
                        self.task,
                        &next.info,
                        file,
                        super::MetadataPurpose::Prefetch,
                    )
                });
            }
        }
        if attempts == PATIENCE && matches!(self.turn(name), Turn::Other | Turn::Above) {
            let mut state = self.state.borrow_mut();
            let first = state.order.values().min().copied().unwrap_or(0);
            state.order.insert(name.package.clone(), first - 1);
            return Err(Stop::Again);
        }
        Ok(())
    }
}

impl DependencyProvider for Solver<'_> {
    type P = Node;
    type V = u32;
    type VS = CandidateSet;
    type M = String;
    type Err = Stop;
    /// The node itself comes last, so that no tie is left to a hash table.
    type Priority = (Turn, Reverse<i64>, Node);

    fn prioritize(
        &self,
        node: &Node,
        picks: &CandidateSet,
        _: &PackageResolutionStatistics,
    ) -> Self::Priority {
        let turn = match node {
            Node::Agree(_) => Turn::Agreement,
            Node::Choice(name, _) if picks.places().nth(1).is_some() => self.turn(name),
            _ => Turn::Forced,
        };
        let order = node
            .name()
            .and_then(|name| self.state.borrow().order.get(&name.package).copied());
        (turn, Reverse(order.unwrap_or(i64::MAX)), node.clone())
    }

    fn choose_version(&self, node: &Node, picks: &CandidateSet) -> Result<Option<u32>, Stop> {
        let Node::Choice(name, extra) = node else {
            return Ok(picks.places().next());
        };
        if extra.is_none() {
            self.state
                .borrow_mut()
                .open
                .insert(name.clone(), picks.clone());
        }
        Ok(self.best(name, &*self.shelf(name)?, picks))
    }

    fn get_dependencies(
        &self,
        node: &Node,
        place: &u32,
    ) -> Result<Dependencies<Node, CandidateSet, String>, Stop> {
        let mut edges = match self.edges_of(node, *place)? {
            Ok(edges) => edges,
            Err(predicate) => return Ok(Dependencies::Unavailable(predicate)),
        };
        if edges
            .iter()
            .any(|edge| edge.to == *node && !edge.picks.contains(place))
        {
            return Ok(Dependencies::Unavailable(
                "needs another version of itself".into(),
            ));
        }
        edges.retain(|edge| edge.to != *node);
        let constraints = edges
            .iter()
            .map(|edge| (edge.to.clone(), edge.picks.clone()))
            .collect();
        self.state
            .borrow_mut()
            .edges
            .insert((node.clone(), *place), edges);
        Ok(Dependencies::Available(constraints))
    }
}
