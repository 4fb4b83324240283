//! Shared machines: Slurm, mirrors, fetched Pythons and small homes.

mod all_targets;
mod git_archives;
mod mirrors;
mod pythons;
mod real_slurm;
mod site_mirrors;
mod slurm;
mod storage;
mod users_files;

/// A manifest with three targets. `a` and `b` get the same build of torch.
const TARGETS: &str = "dependencies = ['torch']
[targets.a]
gpus = ['p100']
driver = '570'
[targets.b]
gpus = ['v100']
driver = '570'
[targets.c]
gpus = ['5090']
driver = '580'
";
