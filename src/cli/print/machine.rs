//! A machine as the rows of a table, for `detect` and `doctor`.

use std::fmt::Display;

use crate::cli::styled::{BOLD, Line};
use crate::machine::{Device, Machine};

pub const UNKNOWN: &str = "unknown";

/// Where the knowledge of a machine comes from.
#[derive(Clone, Copy)]
pub enum MachineOrigin {
    /// What detection does not find, the machine lacks.
    Detection,
    /// What a pasted report or the flags do not say is unknown.
    Description,
}

pub fn rows(machine: &Machine, source: MachineOrigin) -> Vec<Vec<Line>> {
    let absent = match source {
        MachineOrigin::Detection => "none found",
        MachineOrigin::Description => UNKNOWN,
    };
    let mut rows = Vec::new();
    for (number, device) in machine.devices.iter().enumerate() {
        rows.push(row(&format!("GPU {number}"), &describe_device(device)));
    }
    if machine.devices.is_empty() {
        rows.push(row("GPU", absent));
    }

    let mut driver = match machine.driver {
        Some(driver) => driver.to_string(),
        None => absent.to_owned(),
    };
    if let Some(compat) = machine.compat {
        driver += &format!(", with the forward compatibility library {compat}");
    }
    if let Some(cuda) = machine.cuda {
        driver += &format!(" (CUDA {cuda})");
    }
    rows.push(row("Driver", &driver));

    let system = match (machine.platform, machine.glibc) {
        (Some(platform), Some(glibc)) => format!("{platform}, glibc {glibc}"),
        (None, Some(glibc)) => format!("glibc {glibc}"),
        (platform, None) => or_unknown(platform),
    };
    rows.push(row("System", &system));
    rows
}

pub fn row(label: &str, value: &str) -> Vec<Line> {
    vec![Line::new(BOLD, label), value.into()]
}

pub fn or_unknown(value: Option<impl Display>) -> String {
    value.map_or_else(|| UNKNOWN.to_owned(), |value| value.to_string())
}

fn describe_device(device: &Device) -> String {
    let name = device.name.as_deref().unwrap_or("unnamed");
    let capability = or_unknown(device.capability);
    let mut description = format!("{name} (compute capability {capability})");
    if device.hidden {
        description += ", hidden by CUDA_VISIBLE_DEVICES";
    }
    description
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::styled::{table, unstyled};

    fn print_empty_machine(source: MachineOrigin) -> Vec<String> {
        unstyled(&table(0, &rows(&Machine::default(), source)))
    }

    #[test]
    fn what_detection_does_not_find_is_missing() {
        assert_eq!(
            print_empty_machine(MachineOrigin::Detection),
            [
                "GPU     none found",
                "Driver  none found",
                "System  unknown"
            ]
        );
    }

    #[test]
    fn what_a_description_does_not_say_is_unknown() {
        assert_eq!(
            print_empty_machine(MachineOrigin::Description),
            ["GPU     unknown", "Driver  unknown", "System  unknown"]
        );
    }
}
