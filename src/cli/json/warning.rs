//! A warning, as every command lists them.

use serde::Serialize;

use crate::model::{self, WarningCode};

#[derive(Serialize)]
pub struct Warning<'a> {
    code: &'a WarningCode,
    message: &'a str,
}

pub fn warnings(warnings: &[model::Warning]) -> Vec<Warning<'_>> {
    warnings
        .iter()
        .map(|warning| Warning {
            code: &warning.code,
            message: &warning.message,
        })
        .collect()
}
