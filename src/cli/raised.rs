//! The warnings that are raised while a command is under way, and so are in no command's result.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::json;
use crate::model::Warning;

static RAISED: Mutex<Vec<Warning>> = Mutex::new(Vec::new());

fn raised() -> MutexGuard<'static, Vec<Warning>> {
    RAISED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// False if this warning has been raised before.
pub fn record(warning: &Warning) -> bool {
    let mut raised = raised();
    let is_new = !raised.contains(warning);
    if is_new {
        raised.push(warning.clone());
    }
    is_new
}

/// Adds them to the `warnings` of the object that a command prints, be it a result or an error.
pub fn add_to(mut object: Value) -> Value {
    let raised = raised();
    if !raised.is_empty()
        && let Some(keys) = object.as_object_mut()
        && let Value::Array(listed) = keys.entry("warnings").or_insert_with(|| json!([]))
    {
        listed.extend(json::warnings(&raised).iter().map(|warning| json!(warning)));
    }
    object
}
