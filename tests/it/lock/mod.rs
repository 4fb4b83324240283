//! The lock: its format, when it is stale, how it changes, and sharing it between machines.

mod branches;
mod conflicts;
mod edits;
mod export;
mod extensions;
mod format;
mod indexes;
mod merges;
mod staleness;
mod targets;
mod upgrades;
mod valid;

/// A manifest with two targets that need different builds of torch.
const TEAM: &str = "python = '3.12'
dependencies = ['torch', 'numpy']
[targets.old]
gpus = ['p100']
driver = '570'
[targets.new]
gpus = ['RTX 5090']
driver = 580
";
