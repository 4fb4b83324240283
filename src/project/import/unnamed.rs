//! A URL or a path that has no `NAME @` before it, as pip takes them: `./lib[extra] ; marker`.

use crate::model::{Dependency, EditableMode, Origin, PackageName, check_requirement};

pub struct UnnamedRequirement<'a> {
    pub origin: Origin,
    /// What `#egg=NAME` calls it.
    pub egg: Option<PackageName>,
    /// With commas between.
    extras: &'a str,
    marker: Option<&'a str>,
}

impl<'a> UnnamedRequirement<'a> {
    pub fn parse(written: &'a str, mode: EditableMode) -> Result<Self, String> {
        check_requirement(written)?;
        let (location, marker) = match split_marker(written) {
            Some((location, marker)) => (location.trim(), Some(marker)),
            None => (written.trim(), None),
        };
        let (location, extras) = split_extras(unquoted(location));
        let (egg, egg_extras) = split_extras(egg(location).unwrap_or_default());
        let origin = match mode {
            EditableMode::Editable => format!("-e {location}").parse()?,
            EditableMode::NonEditable => location.parse()?,
        };
        Ok(Self {
            origin,
            egg: egg.parse().ok(),
            extras: extras.or(egg_extras).unwrap_or_default(),
            marker,
        })
    }

    pub fn named(self, name: &PackageName) -> Result<Dependency, String> {
        let mut requirement = format!("{name}[{}]", self.extras);
        if let Some(marker) = self.marker {
            requirement += &format!(" ;{marker}");
        }
        let mut dependency: Dependency = requirement.parse()?;
        dependency.origin = Some(self.origin);
        Ok(dependency)
    }
}

/// The text without one pair of quotes around all of it.
pub fn unquoted(text: &str) -> &str {
    let inside = |quote: char| {
        let inside = text.strip_prefix(quote)?.strip_suffix(quote)?;
        (!inside.contains(quote)).then_some(inside)
    };
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

/// As for pip, a `;` in a URL starts a marker only with a space beside it.
fn split_marker(written: &str) -> Option<(&str, &str)> {
    if written.contains("://") {
        written
            .split_once(" ;")
            .or_else(|| written.split_once("; "))
    } else {
        written.split_once(';')
    }
}

fn split_extras(text: &str) -> (&str, Option<&str>) {
    match text
        .strip_suffix(']')
        .and_then(|rest| rest.rsplit_once('['))
    {
        Some((before, extras)) => (before, Some(extras)),
        None => (text, None),
    }
}

/// The name in `URL#egg=NAME` or `URL#egg=NAME==1.0`.
fn egg(location: &str) -> Option<&str> {
    let egg = location
        .split(['#', '&'])
        .find_map(|pair| pair.strip_prefix("egg="))?;
    egg.split('=').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(written: &str) -> String {
        let unnamed = UnnamedRequirement::parse(written, EditableMode::Editable).unwrap();
        let name = unnamed.egg.clone().unwrap_or("lib".parse().unwrap());
        unnamed.named(&name).unwrap().to_string()
    }

    #[test]
    fn a_marker_after_a_path_needs_no_space() {
        for written in [
            "./lib[x] ; os_name == 'posix'",
            "./lib[x];os_name=='posix'",
            "\"./lib[x]\" ;os_name=='posix'",
        ] {
            assert_eq!(named(written), "-e lib[x] @ ./lib ; os_name == 'posix'");
        }
    }

    #[test]
    fn a_semicolon_may_be_part_of_a_url() {
        assert_eq!(
            named("https://example.org/a;b.zip"),
            "lib @ https://example.org/a;b.zip"
        );
    }

    #[test]
    fn an_egg_may_have_extras() {
        assert_eq!(
            named("git+https://example.org/a#egg=b[x]&subdirectory=py"),
            "b[x] @ git+https://example.org/a#subdirectory=py"
        );
    }
}
