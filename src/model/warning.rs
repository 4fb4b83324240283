//! Something that the user should know, and that stops nothing.

use serde::de::IntoDeserializer;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub code: WarningCode,
    pub message: String,
}

impl Warning {
    pub fn new(code: WarningCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
        }
    }
}

/// What a warning is about. Locks and `--json` hold these names, so a released one never changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WarningCode {
    Advisory,
    DeviceHidden,
    DeviceOrder,
    DoesNotRun,
    DriverLibraryMismatch,
    FileClash,
    Glibc,
    HeldBack,
    Jit,
    NoDriver,
    NoPip,
    NoPython,
    NotFollowed,
    NotKept,
    Partial,
    Python,
    PytorchIndex,
    Replaced,
    StaleEnvironment,
    StandIn,
    UnknownGpu,
    Unreadable,
    Venv,
    Yanked,
    /// The code of an error or a finding that is passed on as a warning, or one that a later
    /// release wrote into a lock.
    #[serde(untagged)]
    Other(String),
}

impl WarningCode {
    pub fn from_name(name: &str) -> Self {
        let deserializer: StrDeserializer<Error> = name.into_deserializer();
        Self::deserialize(deserializer).unwrap_or_else(|_| Self::Other(name.to_owned()))
    }
}
