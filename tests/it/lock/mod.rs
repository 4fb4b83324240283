//! The lock: its format, when it is stale, how it changes, and sharing it between machines.

mod export;
mod format;
mod staleness;
mod targets;
mod upgrades;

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
