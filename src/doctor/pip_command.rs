//! The `pip install` command that puts a solution's GPU packages into an environment.

use std::collections::BTreeSet;

use url::Url;

use super::check_context::CheckContext;
use crate::model::{PackageName, Rules, subfolder};
use crate::net::display_url;
use crate::solve::{Pin, Solution};
use crate::text::shell_quote;

/// `roots` are the packages that the solution was asked for.
pub fn pip_command(
    context: &CheckContext,
    solution: &Solution,
    roots: &BTreeSet<PackageName>,
    pytorch_url: Option<&Url>,
) -> String {
    let pins = pins_to_name(context.rules, solution, roots);
    let mut words = vec!["pip install".to_owned()];
    if pins.iter().any(|pin| seems_installed(context, pin)) {
        words.push("--force-reinstall".to_owned());
    }
    words.extend(pins.iter().map(|pin| specifier(pin)));
    for pin in &pins {
        for constraint in context
            .rules
            .for_package(pin.name())
            .constraints(&pin.build().version)
        {
            let name = &constraint.name;
            if context.package(name).is_some() || solution.get(name).is_some() {
                words.push(shell_quote(&constraint.to_string()));
            }
        }
    }
    if let Some(root) = pytorch_url
        && let Some(index) = pins.iter().find_map(|pin| variant_index(root, pin))
    {
        words.push(format!(
            "--extra-index-url {}",
            shell_quote(&display_url(&index))
        ));
    }
    words.join(" ")
}

/// The folder of the PyTorch index that lists a pin, such as `cu126/` or `lts/1.8/cu111/`.
fn variant_index(root: &Url, pin: &Pin) -> Option<Url> {
    let variant = pin.build().index.variant()?;
    let file = pin.file.url();
    let below_root = file.path().strip_prefix(root.path().trim_end_matches('/'));
    let release_folder = below_root
        .and_then(|path| path.split_once(&format!("/{variant}/")))
        .map_or("", |(folder, _)| folder);
    let folder = format!("{release_folder}/{variant}");
    Some(subfolder(root, folder.trim_start_matches('/')))
}

/// pip finds the dependencies by itself. It does not know a family's GPU packages, such as JAX's
/// plugin, so when a family was asked for, those are named too.
fn pins_to_name<'s>(
    rules: &Rules,
    solution: &'s Solution,
    roots: &BTreeSet<PackageName>,
) -> Vec<&'s Pin> {
    let has_family = roots.iter().any(|name| rules.families.contains_key(name));
    let is_gpu_package =
        |pin: &Pin| rules.for_package(pin.name()).role.is_some() && !pin.framework_pin;
    solution
        .pins
        .iter()
        .filter(|pin| !pin.asked_as.is_empty() || (has_family && is_gpu_package(pin)))
        .collect()
}

/// pip would take an installed `1.9.0+cpu` for `==1.9.0`, and change nothing.
fn seems_installed(context: &CheckContext, pin: &Pin) -> bool {
    let installed = context.package(pin.name());
    installed.is_some_and(|package| package.release() == pin.build().version)
}

/// Old variants on the PyTorch index share one version, so only the URL says which is meant.
fn specifier(pin: &Pin) -> String {
    let build = pin.build();
    if build.index.is_pytorch() && !build.version.is_local() {
        shell_quote(&display_url(&pin.file.url()))
    } else {
        format!("{}=={}", build.name, build.version)
    }
}
