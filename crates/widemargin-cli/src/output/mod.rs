//! Everything that leaves the process: printed text, warnings, progress and saved files.

pub mod advice;
pub mod files;
pub mod interrupt;
pub mod json;
pub mod progress;
pub mod table;
pub mod terminal;
pub mod text;
