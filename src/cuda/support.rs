//! Whether a driver can run a GPU at all, whatever code is to run on it.
//!
//! The rule follows NVIDIA's "CUDA Toolkit, Driver, and Architecture Matrix": support starts with
//! the driver of the first toolkit for the GPU, and ends with the branch that the matrix names.

use super::{Capability, Driver, Toolkit};

/// The P100 came with a branch of its own, before that of CUDA 8.0.
const FIRST_FOR_PASCAL: Driver = Driver::branch(361);

/// Why a driver cannot run a GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnsupportedDriver {
    TooOld { first: Driver },
    TooNew { last: Driver },
}

impl UnsupportedDriver {
    /// `None` if the driver runs the GPU, or if that is not known.
    pub fn check(driver: Driver, gpu: Capability) -> Option<Self> {
        // A Jetson's driver comes with its board, and is numbered in a way of its own.
        if gpu.is_tegra() || driver.is_jetson() {
            return None;
        }
        if let Some(first) = first_driver(gpu)
            && !driver.at_least(first)
        {
            return Some(Self::TooOld { first });
        }
        // Under WSL the driver is Windows', whose 581 and 582 belong to branch 580.
        let last = Driver::branch(gpu.last_driver_branch()?);
        (driver.level() > last.level()).then_some(Self::TooNew { last })
    }

    /// The driver to install instead, such as "driver 570 or later".
    pub fn remedy(self) -> String {
        match self {
            Self::TooOld { first } => format!("driver {first} or later"),
            Self::TooNew { last } => format!("driver {last} or earlier"),
        }
    }
}

/// The oldest driver that runs the GPU. `None` where any that is still in use does, and for a Jetson.
pub fn first_driver(gpu: Capability) -> Option<Driver> {
    match gpu.major {
        ..=5 => None,
        _ if gpu.is_tegra() => None,
        6 => Some(FIRST_FOR_PASCAL),
        _ => Toolkit::first_for(gpu).map(Driver::for_level),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remedy(gpu: &str, driver: &str) -> Option<String> {
        UnsupportedDriver::check(driver.parse().unwrap(), gpu.parse().unwrap())
            .map(UnsupportedDriver::remedy)
    }

    #[test]
    fn support_starts_with_the_driver_of_the_gpus_first_toolkit() {
        for (gpu, before, first) in [
            ("7.5", "396.26", "410"),
            ("8.0", "440", "450"),
            ("8.6", "450.80.02", "455"),
            ("9.0", "470", "520"),
            ("12.0", "565.77", "570"),
        ] {
            assert_eq!(remedy(gpu, first), None);
            assert_eq!(
                remedy(gpu, before),
                Some(format!("driver {first} or later"))
            );
        }
    }

    #[test]
    fn support_ends_with_the_gpus_last_branch() {
        for (gpu, last, after) in [
            ("2.1", "390", "396"),
            ("3.7", "470", "495"),
            ("7.0", "580", "590"),
        ] {
            assert_eq!(remedy(gpu, last), None);
            assert_eq!(
                remedy(gpu, after),
                Some(format!("driver {last} or earlier"))
            );
        }
    }

    #[test]
    fn a_windows_driver_counts_with_its_branch() {
        assert_eq!(remedy("6.1", "582.28"), None);
        assert_eq!(remedy("3.5", "475.14"), None);
    }

    #[test]
    fn neither_a_jetson_nor_a_gpu_newer_than_the_table_is_judged() {
        assert_eq!(remedy("11.0", "540.4.0"), None);
        assert_eq!(remedy("15.0", "470"), None);
    }
}
