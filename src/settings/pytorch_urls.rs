//! Recognises the PyTorch index in other tools' files, where its URL fixes one CUDA version.
//!
//! Such a URL is left out, since gpuenv chooses the variant. So a URL that only looks like one must
//! not count: its packages would then come from the default index.

use url::Url;

use super::place::Place;
use crate::text;

/// Where PyTorch publishes its index.
pub const PYTORCH_URL: &str = "https://download.pytorch.org/whl";
const PYTORCH_HOSTS: [&str; 2] = ["download.pytorch.org", "download-r2.pytorch.org"];

/// PyTorch's own URLs, and those of the mirrors that the user has configured.
#[derive(Debug, Clone, Default)]
pub struct PytorchUrls {
    mirrors: Vec<Place>,
}

impl PytorchUrls {
    /// `root` is the URL or path that stands for [`PYTORCH_URL`].
    pub fn add_mirror(&mut self, root: &str) {
        self.mirrors.push(Place::of(root));
    }

    /// Is this the URL or path of a variant, a page or a wheel of the PyTorch index?
    pub fn contains(&self, url: &str) -> bool {
        let place = Place::of(url);
        let is_in_mirror = |root| place.below(root).is_some_and(is_in_layout);
        is_on_own_host(url) || self.mirrors.iter().any(is_in_mirror)
    }
}

fn is_on_own_host(url: &str) -> bool {
    let Ok(url) = Url::parse(url.trim()) else {
        return false;
    };
    url.host_str()
        .is_some_and(|host| PYTORCH_HOSTS.contains(&host))
}

/// Does the PyTorch index have this path? A mirror's folder may hold other indexes too.
fn is_in_layout(path: &[String]) -> bool {
    match path {
        [] => true,
        [first, .., last] if last.ends_with(".whl") => is_channel(first) || is_variant(first),
        [only] if only.ends_with(".whl") => true,
        _ => path
            .iter()
            .all(|part| is_channel(part) || is_variant(part) || is_flat_page(part)),
    }
}

fn is_channel(segment: &str) -> bool {
    matches!(segment, "nightly" | "test" | "lts" | "1.8")
}

fn is_variant(segment: &str) -> bool {
    text::regex!(r"^(cpu|xpu|cu\d+|rocm[\d.]+)$").is_match(segment)
}

/// Such as `torch_stable.html`.
fn is_flat_page(segment: &str) -> bool {
    segment.starts_with("torch_") && segment.ends_with(".html")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_mirror(root: &str) -> PytorchUrls {
        let mut urls = PytorchUrls::default();
        urls.add_mirror(root);
        urls
    }

    #[test]
    fn pytorchs_own_hosts_count_without_a_mirror() {
        for url in [
            "https://download.pytorch.org/whl/cu118",
            "http://Download.PyTorch.org/whl/torch_stable.html",
            "https://download-r2.pytorch.org/whl/cpu/",
        ] {
            assert!(PytorchUrls::default().contains(url), "{url}");
        }
    }

    #[test]
    fn a_url_that_only_resembles_pytorchs_does_not_count() {
        for url in [
            "https://example.org/llama/whl/cu124",
            "https://example.org/pytorch/torch_stable.html",
            "https://notpytorch.org/whl/cu118",
            "https://download.pytorch.org.example.org/whl/cu118",
            "https://download.pytorch.org@example.org/whl/cu118",
        ] {
            assert!(!PytorchUrls::default().contains(url), "{url}");
        }
    }

    #[test]
    fn a_configured_mirror_counts_however_it_is_spelled() {
        let urls = with_mirror("https://me:secret@Example.org:443/torch/");
        for path in [
            "",
            "/cu118/",
            "/nightly/cpu",
            "/lts/1.8/torch_lts.html",
            "/cu118/torch/torch-2.0.0%2Bcu118-py3-none-any.whl",
        ] {
            let url = format!("https://example.org/torch{path}");
            assert!(urls.contains(&url), "{url}");
        }
    }

    #[test]
    fn another_index_beside_or_below_the_mirror_does_not_count() {
        let urls = with_mirror("https://example.org/whl");
        for path in ["whl-llama/cu124", "whl/llama/cu124", "whl/cu118/torch2.1"] {
            assert!(
                !urls.contains(&format!("https://example.org/{path}")),
                "{path}"
            );
        }
    }
}
