//! The shells that have an activation script, and how each is given text.

use crate::text::{regex, shell_quote};

#[derive(Clone, Copy)]
pub enum Shell {
    Sh,
    Fish,
    Csh,
}

impl Shell {
    pub const ALL: [Self; 3] = [Self::Sh, Self::Fish, Self::Csh];

    pub fn script_path(self) -> &'static str {
        match self {
            Self::Sh => "bin/activate",
            Self::Fish => "bin/activate.fish",
            Self::Csh => "bin/activate.csh",
        }
    }

    pub fn template(self) -> &'static str {
        match self {
            Self::Sh => include_str!("activate/activate.sh"),
            Self::Fish => include_str!("activate/activate.fish"),
            Self::Csh => include_str!("activate/activate.csh"),
        }
    }

    pub fn quote(self, text: &str) -> String {
        match self {
            Self::Sh => shell_quote(text),
            Self::Fish => format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'")),
            // csh expands history even between single quotes, and a setting decides what a
            // backslash means there. Outside them, it always escapes.
            Self::Csh => {
                let escaped = regex!(r"['!\\]").replace_all(text, r"'\$0'");
                format!("'{}'", escaped.replace('\n', "\\\n"))
            }
        }
    }
}
