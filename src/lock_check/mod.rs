//! Whether a lock can be believed.

mod flaw;
