//! The commands that packages bring.

use std::path::Path;

use crate::error::{Error, ErrorCode, Result};
use crate::text::{regex, shell_quote};

/// The first lines of a script that runs in `generation`.
pub fn shebang(generation: &Path) -> String {
    let python = generation.join("bin/python").display().to_string();
    // The kernel reads 127 bytes and splits at a space. This way round is a command to sh and a string to Python.
    match python.len() < 126 && !python.contains(char::is_whitespace) {
        true => format!("#!{python}\n"),
        false => {
            let word = shell_quote(&python)
                .replace('\\', "'\"\\\\\"'")
                .replace("'''", "'\"\"''");
            format!("#!/bin/sh\n'''exec' {word} \"$0\" \"$@\"\n' '''\n")
        }
    }
}

/// The name and text of each command in an `entry_points.txt`.
pub fn entry_points(listing: &str, shebang: &str) -> Result<Vec<(String, String)>> {
    let (mut scripts, mut wanted) = (Vec::new(), false);
    for line in listing
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with(['#', ';']))
    {
        if line.starts_with('[') {
            wanted = matches!(line, "[console_scripts]" | "[gui_scripts]");
        } else if wanted {
            let entry =
                regex!(r"^([^/=\x00-\x1f]+?)\s*=\s*([\w.-]+)\s*(?::\s*([\w.]+))?\s*(\[.*\])?$")
                    .captures(line)
                    .filter(|entry| !entry[1].starts_with('.'));
            let entry = entry.ok_or_else(|| {
                Error::input(
                    ErrorCode::BadWheel,
                    format!("not a sound wheel: entry_points.txt has the line `{line}`"),
                )
            })?;
            // An entry without a function names nothing that could be called.
            let Some(function) = entry.get(3).map(|function| function.as_str()) else {
                continue;
            };
            let (module, object) = (&entry[2], function.split('.').next().unwrap_or_default());
            let text = format!(
                "{shebang}import sys\n\nfrom {module} import {object}\n\nif __name__ == \"__main__\":\n    sys.exit({function}())\n"
            );
            scripts.push((entry[1].to_owned(), text));
        }
    }
    Ok(scripts)
}
