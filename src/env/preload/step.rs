//! One line of `plan.txt`: a package, its modules, an action and its arguments, with tabs between.

use crate::model::PackageName;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    pub package: PackageName,
    /// The first import of any of these sets it off.
    pub modules: Vec<String>,
    pub action: Action,
}

/// Libraries are in the order of loading, and their paths start at `site-packages`. A tool's is absolute.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Load(Vec<String>),
    /// Load them all, if `LD_LIBRARY_PATH` has another copy of any.
    LoadIfShadowed(Vec<String>),
    /// Set a variable that is not set yet.
    Set {
        name: String,
        value: String,
    },
}

impl Step {
    pub fn to_line(&self) -> String {
        let action = match &self.action {
            Action::Load(paths) => format!("load\t{}", paths.join("\t")),
            Action::LoadIfShadowed(paths) => format!("load-if-shadowed\t{}", paths.join("\t")),
            Action::Set { name, value } => format!("set\t{name}\t{value}"),
        };
        format!("{}\t{}\t{action}\n", self.package, self.modules.join(" "))
    }

    pub fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split('\t').map(str::to_owned);
        let package = fields.next()?.parse().ok()?;
        let modules = fields.next()?.split(' ').map(str::to_owned).collect();
        let action = match fields.next()?.as_str() {
            "load" => Action::Load(fields.collect()),
            "load-if-shadowed" => Action::LoadIfShadowed(fields.collect()),
            "set" => Action::Set {
                name: fields.next()?,
                value: fields.next()?,
            },
            _ => return None,
        };
        Some(Self {
            package,
            modules,
            action,
        })
    }
}
