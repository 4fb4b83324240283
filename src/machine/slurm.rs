//! A Slurm cluster's GPU types, as `sinfo` lists them.

use std::process::Command;
use std::time::Duration;

use crate::error::{Error, ErrorCode, Result};
use crate::process;
use crate::text::regex;

const SINFO_TIMEOUT: Duration = Duration::from_secs(60);

/// A type of GPU, which a job asks for with `--gres=gpu:TYPE:1`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GpuType {
    /// `None` for `gpu:8`.
    pub name: Option<String>,
    /// The default one first.
    pub partitions: Vec<String>,
}

impl GpuType {
    /// A name for its target. GPUs without a type go by their partition.
    pub fn label(&self) -> String {
        const PUNCTUATION: [char; 3] = ['-', '_', '.'];
        let name = self.name.as_ref().or(self.partitions.first());
        name.map_or("gpu", String::as_str)
            .replace(
                |c: char| !c.is_ascii_alphanumeric() && !PUNCTUATION.contains(&c),
                "-",
            )
            .trim_start_matches(PUNCTUATION)
            .to_owned()
    }
}

/// The GPU types of one partition, or of the whole cluster.
pub fn list_types(partition: Option<&str>) -> Result<Vec<GpuType>> {
    let types = parse_sinfo(&run_sinfo(partition)?);
    if types.is_empty() {
        return Err(
            Error::refusal(ErrorCode::NoGpu, "sinfo lists no GPUs").hint(
                "check `sinfo -o \"%P %G\"`, and name the GPUs in the manifest's [targets] by hand",
            ),
        );
    }
    Ok(types)
}

fn run_sinfo(partition: Option<&str>) -> Result<String> {
    let mut command = Command::new("sinfo");
    command.args(["--noheader", "--Node", "--format=%P|%G"]);
    if let Some(partition) = partition {
        command.arg(format!("--partition={partition}"));
    }
    let output = process::run(&mut command, SINFO_TIMEOUT).map_err(|error| {
        let message = format!("Slurm is not on this machine: {error}");
        Error::system(ErrorCode::NoSlurm, message).hint(
            "run this on the cluster's login node (it may need `module load slurm`), \
             or paste the output of `sinfo -o \"%P %G\"` into `gpuenv detect --from -`",
        )
    })?;
    if output.succeeded() {
        return Ok(output.stdout);
    }
    let cause = match output.status {
        Some(_) => output.last_lines(2),
        None => "no answer for a minute".to_owned(),
    };
    Err(
        Error::system(ErrorCode::NoSlurm, format!("sinfo failed: {cause}"))
            .hint("try again when `sinfo` works, or ask the cluster's administrators"),
    )
}

/// Reads lines such as `main*|gpu:a100:4`, in which `*` marks the default partition.
fn parse_sinfo(listing: &str) -> Vec<GpuType> {
    let mut types: Vec<GpuType> = Vec::new();
    for (partition, gres) in listing.lines().filter_map(|line| line.split_once('|')) {
        let is_default = partition.trim().ends_with('*');
        let partition = partition.trim().trim_end_matches('*').to_owned();
        for name in types_in(gres) {
            // GPUs without a type may differ between partitions, so each partition's are a type.
            let known = types.iter_mut().find(|known| {
                known.name.as_deref() == name
                    && (name.is_some() || known.partitions.contains(&partition))
            });
            match known {
                Some(known) if known.partitions.contains(&partition) => {}
                Some(known) if is_default => known.partitions.insert(0, partition.clone()),
                Some(known) => known.partitions.push(partition.clone()),
                None => types.push(GpuType {
                    name: name.map(str::to_owned),
                    partitions: vec![partition.clone()],
                }),
            }
        }
    }
    types
}

/// The types in a line such as `gpu:a100:4(S:0-1),gpu:8`.
pub(super) fn types_in(gres: &str) -> impl Iterator<Item = Option<&str>> {
    let entry = regex!(concat!(
        r"(?:^|[\s,=|])gpu:",
        r"(?:([A-Za-z0-9_.+-]+|\(null\)):)?", // The type.
        r"(?:no_consume:)?\d+\b",             // The count.
    ));
    entry.captures_iter(gres).map(|entry| {
        let name = entry.get(1)?.as_str();
        (name != "(null)").then_some(name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(listing: &str) -> Vec<String> {
        parse_sinfo(listing).iter().map(GpuType::label).collect()
    }

    #[test]
    fn a_node_may_have_typed_and_untyped_gpus() {
        let types: Vec<_> = types_in("gpu:a100:4(S:0-1),gpu:8,gpu:(null):2,mps:100").collect();
        assert_eq!(types, [Some("a100"), None, None]);
    }

    #[test]
    fn the_default_partition_comes_first() {
        let types =
            parse_sinfo("long|gpu:a100:4\nmain*|gpu:a100:4\nmain*|gpu:a100:8\nx|gpu:a100:1");
        assert_eq!(types[0].partitions, ["main", "long", "x"]);
    }

    #[test]
    fn untyped_gpus_are_one_type_for_each_partition() {
        assert_eq!(labels("old|gpu:2\nold|gpu:4\nnew|gpu:8\n"), ["old", "new"]);
    }

    #[test]
    fn a_label_has_only_the_characters_of_a_target_name() {
        assert_eq!(labels("main|gpu:_a100+nvlink:4"), ["a100-nvlink"]);
    }
}
