//! A warning, as every command lists them.

use serde::Serialize;

use crate::model::{self, WarningCode};
use crate::text;

#[derive(Serialize)]
pub struct Warning<'a> {
    code: &'a WarningCode,
    message: String,
}

pub fn warnings(warnings: &[model::Warning]) -> Vec<Warning<'_>> {
    warnings
        .iter()
        .map(|warning| Warning {
            code: &warning.code,
            message: text::redact_credentials(&warning.message),
        })
        .collect()
}
