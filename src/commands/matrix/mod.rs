//! `matrix`: a package's builds against the generations of GPUs.

mod builds;
mod rows;
mod table;

pub use builds::RowIndex;
pub use rows::{Cell, GENERATIONS, Row};
pub use table::{Matrix, MatrixOptions, matrix};
