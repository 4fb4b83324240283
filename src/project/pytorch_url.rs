//! Recognises the PyTorch index in other tools' files, where its URL fixes one CUDA version.

use crate::model::Variant;

/// Is this a URL on the PyTorch index, or on a mirror of one of its variants?
pub fn is_pytorch_url(url: &str) -> bool {
    let host = url.split('/').nth(2);
    host.is_some_and(|host| host.ends_with("pytorch.org")) || is_mirror(url)
}

fn is_mirror(url: &str) -> bool {
    let looks_like_pytorch = url.contains("whl") || url.contains("pytorch");
    // A page such as `cu118/torch2.1/index.html` has extensions that were built for that torch.
    let is_for_extensions = url.contains("torch1") || url.contains("torch2");
    looks_like_pytorch && !is_for_extensions && url.split('/').any(names_variants)
}

/// `cu118`, `cpu`, or a page that lists all variants, such as `torch_stable.html`.
fn names_variants(segment: &str) -> bool {
    segment.parse::<Variant>().is_ok()
        || (segment.starts_with("torch_") && segment.ends_with(".html"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_of_a_variant_is_recognised() {
        assert!(is_pytorch_url("https://example.org/whl/cu118"));
        assert!(is_pytorch_url(
            "https://example.org/pytorch/torch_stable.html"
        ));
    }

    #[test]
    fn an_index_of_extensions_is_not_the_pytorch_index() {
        assert!(!is_pytorch_url(
            "https://example.org/whl/cu118/torch2.1/index.html"
        ));
    }

    #[test]
    fn a_variant_alone_does_not_make_a_mirror() {
        assert!(!is_pytorch_url("https://example.org/simple/cu118"));
    }
}
