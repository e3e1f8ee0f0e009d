//! CSV and TSV, read in one pass over the source. `read` drives the four stages:
//!
//! 1. `split` decodes the bytes, and splits the text into rows of cells.
//! 2. `infer` detects the delimiter, a title and the header from the first rows, and gives each column its role.
//! 3. `parse` stores every cell as a number or a text, and then decides each column's type.
//! 4. `encode` handles missing cells, learns the schema, and turns the cells into features and labels.

mod cell;
mod encode;
mod infer;
mod note;
mod options;
mod output;
mod parse;
mod read;
mod split;
mod subset;

pub use cell::DecimalMark;
pub use note::Note;
pub use options::TableReader;
pub use output::Table;
