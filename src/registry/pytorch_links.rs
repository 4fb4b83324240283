//! What the links on the PyTorch index's pages tell: each file's variant, and the hosts of files.

use std::collections::BTreeSet;

use url::Url;

use super::listing::ListedFile;
use crate::model::{Channel, File, IndexName, Label, PackageName, Variant, Version};

/// The path of the index on PyTorch's own hosts.
const USUAL_ROOT: &str = "/whl/";

/// The folders on other hosts that stand for `index`, which ends in `/`.
///
/// The pages link some files on a second host, which firewalls that admit the first often block.
/// The index itself has the same files.
pub fn roots_on_other_hosts(index: &Url, listed: &[ListedFile]) -> Vec<Url> {
    let mut roots = Vec::new();
    // A page has thousands of links and few hosts, so only each host's first link is parsed.
    let mut hosts = BTreeSet::new();
    for ListedFile { file, .. } in listed {
        let host = file
            .link
            .split_once("//")
            .and_then(|(_, rest)| rest.split('/').next());
        if index.scheme() == "file" || !host.is_some_and(|host| hosts.insert(host)) {
            continue;
        }
        let mut url = file.url();
        let root = [index.path(), USUAL_ROOT]
            .into_iter()
            .find(|root| url.path().starts_with(root));
        if let Some(root) = root
            && url.origin() != index.origin()
        {
            url.set_path(root);
            url.set_query(None);
            roots.push(url);
        }
    }
    roots
}

/// The channel and variant that a file belongs to, or `None` for one that gpuenv has no use for.
///
/// The page does not tell the variant, since the root's files are on every variant's page. The
/// local version does, or else the folder in which the file lies.
pub fn index_of(
    channel: Channel,
    name: &PackageName,
    version: &Version,
    file: &File,
) -> Option<IndexName> {
    let nightly = channel == Channel::Nightly;
    if file.wheel.is_none() || (version.is_dev() && !nightly) {
        return None;
    }
    let url = file.url();
    // `cu126/x.whl`, or `cu126/torch/x.whl`.
    let folders: Vec<_> = url.path_segments()?.rev().skip(1).take(2).collect();
    let label = Label::read(name, version);
    if label.foreign || folders.iter().any(|folder| is_for_another_vendor(folder)) {
        return None;
    }
    let version_text = version.to_string();
    let local = version_text
        .split_once('+')
        .map(|(_, local)| local.parse::<Variant>());
    let variant = match local {
        Some(Ok(variant)) => Some(variant),
        // Oddities such as `+cu117.with.pypi.cudnn`.
        Some(Err(_)) if label.toolkit.is_some() || label.cpu => return None,
        _ => folders.iter().find_map(|folder| folder.parse().ok()),
    };
    Some(IndexName::Pytorch { nightly, variant })
}

fn is_for_another_vendor(folder: &str) -> bool {
    folder.starts_with("rocm") || folder == "xpu"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(channel: Channel, folder: &str, version: &str) -> Option<IndexName> {
        let file_name = format!("torch-{version}-py3-none-any.whl");
        let url = format!("https://a.test/{folder}/{file_name}");
        let file = File::at(&url.parse().unwrap(), &file_name);
        index_of(
            channel,
            &"torch".parse().unwrap(),
            &version.parse().unwrap(),
            &file,
        )
    }

    fn stable(variant: Option<&str>) -> Option<IndexName> {
        Some(IndexName::Pytorch {
            nightly: false,
            variant: variant.map(|variant| variant.parse().unwrap()),
        })
    }

    #[test]
    fn the_local_version_beats_the_folder() {
        assert_eq!(
            index(Channel::Stable, "cu126", "2.6.0+cpu"),
            stable(Some("cpu"))
        );
    }

    #[test]
    fn without_a_local_version_the_folder_tells_the_variant() {
        assert_eq!(
            index(Channel::Stable, "cu102/torch", "1.9.0"),
            stable(Some("cu102"))
        );
    }

    #[test]
    fn a_plain_file_in_the_root_has_no_variant() {
        assert_eq!(index(Channel::Stable, "whl", "1.9.0"), stable(None));
    }

    #[test]
    fn builds_for_other_vendors_are_left_out() {
        assert_eq!(index(Channel::Stable, "whl", "2.6.0+rocm6.2"), None);
        assert_eq!(index(Channel::Stable, "xpu", "2.6.0"), None);
    }

    #[test]
    fn a_local_version_that_only_resembles_a_variant_is_left_out() {
        let version = "1.13.0+cu117.with.pypi.cudnn";
        assert_eq!(index(Channel::Stable, "cu117", version), None);
    }

    #[test]
    fn a_development_version_counts_only_on_the_nightly_channel() {
        assert_eq!(index(Channel::Stable, "cpu", "2.7.0.dev1+cpu"), None);
        assert!(index(Channel::Nightly, "cpu", "2.7.0.dev1+cpu").is_some());
    }
}
