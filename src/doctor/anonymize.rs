//! Taking what identifies a user out of a report that is meant for a public forum.

use ::regex::Regex;

use crate::settings::variables;
use crate::text::regex;

/// A shorter name would also match ordinary words and numbers.
const MIN_NAME_LENGTH: usize = 3;

/// Makes Markdown fit to post: `…` replaces the user's name, the host's name and the folders of
/// every absolute path, and `<` is escaped, so that the forum reads no HTML in it.
pub fn anonymize(markdown: &str) -> String {
    let mut names = variables::user_names();
    let system = rustix::system::uname();
    names.push(system.nodename().to_string_lossy().into_owned());
    remove_paths_and_names(markdown, &names)
}

fn remove_paths_and_names(markdown: &str, names: &[String]) -> String {
    // Any folder may be named after its owner or its host, so only the last part of a path is kept.
    let mut text = regex!(r"(^|[\s`'(])(/[^/`'\n]+)+/")
        .replace_all(markdown, "$1…/")
        .replace('<', "&lt;");
    for name in names.iter().filter(|name| name.len() >= MIN_NAME_LENGTH) {
        if let Ok(whole_word) = Regex::new(&format!(r"\b{}\b", ::regex::escape(name))) {
            text = whole_word.replace_all(&text, "…").into_owned();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_only_its_last_part() {
        let text = remove_paths_and_names("would load /home/ada/lib/libcudnn.so.8", &[]);
        assert_eq!(text, "would load …/libcudnn.so.8");
    }

    #[test]
    fn a_name_is_removed_only_as_a_whole_word() {
        let text = remove_paths_and_names("ada has an adapter", &["ada".into()]);
        assert_eq!(text, "… has an adapter");
    }

    #[test]
    fn a_very_short_name_stays() {
        assert_eq!(
            remove_paths_and_names("on GPU 0", &["on".into()]),
            "on GPU 0"
        );
    }

    #[test]
    fn html_is_escaped() {
        assert_eq!(remove_paths_and_names("numpy<2", &[]), "numpy&lt;2");
    }
}
