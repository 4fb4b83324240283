//! The colour of a verdict, which is the same in every command.

use anstyle::Style;

use crate::cli::styled::{DIM, GREEN, RED, YELLOW};
use crate::model::VerdictKind;

pub fn style(verdict: VerdictKind) -> Style {
    match verdict {
        VerdictKind::Native => GREEN,
        VerdictKind::Jit | VerdictKind::Partial => YELLOW,
        VerdictKind::No | VerdictKind::Unreadable => RED,
        VerdictKind::Cpu => DIM,
    }
}
