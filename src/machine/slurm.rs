//! A Slurm cluster's GPU types, as `sinfo` lists them.

mod features;

use std::process::Command;
use std::time::Duration;

use indexmap::IndexSet;

use self::features::Features;
use crate::catalog::GpuTable;
use crate::error::{Error, ErrorCode, Result};
use crate::process;
use crate::text::regex;

const SINFO_TIMEOUT: Duration = Duration::from_secs(60);

/// A type of GPU, which a job asks for with `--gres=gpu:TYPE:1`, and perhaps a `--constraint`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GpuType {
    /// A name for its target, which no other type of the cluster has.
    pub label: String,
    /// `None` for `gpu:8`.
    pub name: Option<String>,
    /// The node feature that tells the GPU, where the name does not.
    pub feature: Option<String>,
    /// The default one first.
    pub partitions: Vec<String>,
}

/// The GPU types of one partition or of the whole cluster, on the nodes that meet `constraint`.
pub fn list_types(
    partition: Option<&str>,
    constraint: Option<&str>,
    table: &GpuTable,
) -> Result<Vec<GpuType>> {
    let types = parse_sinfo(&run_sinfo(partition)?, constraint, table);
    if types.is_empty() {
        let message = match constraint {
            Some(constraint) => format!("sinfo lists no GPUs on nodes with `{constraint}`"),
            None => "sinfo lists no GPUs".to_owned(),
        };
        return Err(Error::refusal(ErrorCode::NoGpu, message).hint(
            "check `sinfo -o \"%P %G %f\"`, and name the GPUs in the manifest's [targets] by hand",
        ));
    }
    Ok(types)
}

fn run_sinfo(partition: Option<&str>) -> Result<String> {
    let mut command = Command::new("sinfo");
    command.args(["--noheader", "--Node", "--format=%P|%G|%f"]);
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

/// Reads lines such as `main*|gpu:a100:4|ib,rome`, in which `*` marks the default partition.
fn parse_sinfo(listing: &str, constraint: Option<&str>, table: &GpuTable) -> Vec<GpuType> {
    let mut types = Vec::new();
    // A large cluster has thousands of lines, and few that differ.
    for line in listing.lines().collect::<IndexSet<_>>() {
        let mut columns = line.split('|').map(str::trim);
        let (Some(partition), Some(gres)) = (columns.next(), columns.next()) else {
            continue;
        };
        let features = columns.next().map(Features::parse);
        if let (Some(features), Some(constraint)) = (&features, constraint)
            && !features.may_satisfy(constraint)
        {
            continue;
        }
        for name in types_in(gres) {
            let is_known = name.is_some_and(|name| table.find(name).is_ok());
            let telling = features.as_ref().filter(|_| !is_known);
            let feature = telling.and_then(|features| features.gpu_feature(table));
            add_type(&mut types, name, feature, partition);
        }
    }
    types
}

fn add_type(types: &mut Vec<GpuType>, name: Option<&str>, feature: Option<&str>, partition: &str) {
    let is_default = partition.ends_with('*');
    let partition = partition.trim_end_matches('*').to_owned();
    // GPUs of which nothing is said may differ between partitions, so each partition's are a type.
    let is_described = name.is_some() || feature.is_some();
    let known = types.iter_mut().find(|known| {
        known.name.as_deref() == name
            && known.feature.as_deref() == feature
            && (is_described || known.partitions.contains(&partition))
    });
    match known {
        Some(known) if known.partitions.contains(&partition) => {}
        Some(known) if is_default => known.partitions.insert(0, partition),
        Some(known) => known.partitions.push(partition),
        None => types.push(GpuType {
            label: unused_label(feature.or(name).unwrap_or(&partition), types),
            name: name.map(str::to_owned),
            feature: feature.map(str::to_owned),
            partitions: vec![partition],
        }),
    }
}

/// `name` in the characters of a target's name, with a number if another type has that.
fn unused_label(name: &str, types: &[GpuType]) -> String {
    const PUNCTUATION: [char; 3] = ['-', '_', '.'];
    let cleaned = name.replace(
        |c: char| !c.is_ascii_alphanumeric() && !PUNCTUATION.contains(&c),
        "-",
    );
    let stem = cleaned.trim_start_matches(PUNCTUATION);
    let mut label = stem.to_owned();
    let mut number = 1;
    while types.iter().any(|other| other.label == label) {
        number += 1;
        label = format!("{stem}-{number}");
    }
    label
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
    use crate::catalog::Catalog;

    fn parse(listing: &str) -> Vec<GpuType> {
        let catalog = Catalog::load(None, None).unwrap();
        parse_sinfo(listing, None, catalog.gpus().unwrap())
    }

    fn labels(listing: &str) -> Vec<String> {
        parse(listing).into_iter().map(|kind| kind.label).collect()
    }

    #[test]
    fn a_node_may_have_typed_and_untyped_gpus() {
        let types: Vec<_> = types_in("gpu:a100:4(S:0-1),gpu:8,gpu:(null):2,mps:100").collect();
        assert_eq!(types, [Some("a100"), None, None]);
    }

    #[test]
    fn the_default_partition_comes_first() {
        let types = parse("long|gpu:a100:4\nmain*|gpu:a100:4\nmain*|gpu:a100:8\nx|gpu:a100:1");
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

    #[test]
    fn features_split_only_a_type_whose_name_does_not_tell_its_gpu() {
        let listing =
            "a|gpu:tesla:2|k80\na|gpu:tesla:2|v100\na|gpu:a100:2|gpu_x\na|gpu:a100:2|gpu_y";
        assert_eq!(labels(listing), ["k80", "v100", "a100"]);
    }

    #[test]
    fn no_two_types_have_one_label() {
        assert_eq!(labels("a|gpu:v100:2|\nb|gpu:2|v100"), ["v100", "v100-2"]);
    }
}
