//! The flags for CSV and TSV.

use clap::Args;

use super::names::{DecimalName, InputName, MissingName};
use super::values::delimiter;

/// For any table.
#[derive(Args, Default)]
#[command(next_help_heading = "CSV and TSV")]
pub struct Layout {
    /// The column of labels or targets [default: the model's, or else the last]
    #[arg(long, value_name = "COLUMN")]
    pub label: Option<String>,
    /// Columns to leave out, such as ids; repeat, or separate by commas
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// What to do with a cell that is empty, NA, N/A, NaN, null or ? [default: as the model did, or else refuse]
    #[arg(long, value_name = "HOW", ignore_case = true)]
    pub missing: Option<MissingName>,
    /// What stands between cells [default: found from the file]
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter)]
    pub delimiter: Option<u8>,
    /// What stands before decimals [default: found from the file]
    #[arg(long, value_name = "MARK", ignore_case = true)]
    pub decimal: Option<DecimalName>,
    /// Whether the first row has headings [default: found from the file]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    pub header: Option<bool>,
    /// The lines above the table [default: found from the file]
    #[arg(long, value_name = "N")]
    pub skip_lines: Option<usize>,
    /// The kind of data file [default: found from the file]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub input: Option<InputName>,
}

/// For a table to train on.
#[derive(Args, Default)]
#[command(next_help_heading = "CSV and TSV")]
pub struct Roles {
    /// Columns to take as text even if they have numbers; repeat, or separate by commas
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub text: Vec<String>,
    /// A column of weights: 2 counts as two copies of the row
    #[arg(long, value_name = "COLUMN")]
    pub weight: Option<String>,
    /// A column whose equal values stay in one fold
    #[arg(long, value_name = "COLUMN")]
    pub group: Option<String>,
}
