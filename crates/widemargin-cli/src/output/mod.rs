//! Everything that leaves the process: printed text, warnings, progress and saved files.

pub mod advice;
pub mod files;
pub mod interrupt;
mod json;
mod progress;
pub mod spreadsheet;
mod table;
pub mod terminal;
mod text;

pub use self::json::{LazyList, extended, label_json};
pub use self::progress::ProgressDisplay;
pub use self::table::write_table;
pub use self::text::*;
