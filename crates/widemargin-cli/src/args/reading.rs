//! The flags that say how to read a data file.

use clap::Args;
use widemargin::io::{DecimalMark, Format};
use widemargin::{IndexBase, Missing};

use super::choices::{DECIMAL_MARKS, INPUT_FORMATS, MISSING_POLICIES};
use super::values::{delimiter, index_base};

/// How to read any data file.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "CSV and TSV")]
pub struct ReadFlags {
    /// The column of labels or targets [default: the model's, or else the last]
    #[arg(long, value_name = "COLUMN")]
    pub label: Option<String>,
    /// Columns to leave out, such as ids; repeat, or separate by commas
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// What to do with a cell that is empty, or has a missing marker [default: as the model did, or else refuse]
    #[arg(long, value_name = "HOW", value_parser = MISSING_POLICIES, ignore_case = true)]
    pub missing: Option<Missing>,
    /// The texts that mark a missing cell, separated by commas; '' for none [default: the model's, or else NA,N/A,#N/A,NaN,null,?]
    #[arg(long, value_name = "TEXTS", value_delimiter = ',', allow_hyphen_values = true)]
    pub missing_markers: Option<Vec<String>>,
    /// The encoding of a file that is not Unicode, such as windows-1250 [default: the model's, or else a guess]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,
    /// What stands between cells [default: found from the file]
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter)]
    pub delimiter: Option<u8>,
    /// What stands before decimals [default: found from the file]
    #[arg(long, value_name = "MARK", value_parser = DECIMAL_MARKS, ignore_case = true)]
    pub decimal: Option<DecimalMark>,
    /// Whether the first row has headings [default: found from the file]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    pub header: Option<bool>,
    /// The lines above the table [default: found from the file]
    #[arg(long, value_name = "N")]
    pub skip_lines: Option<usize>,
    /// The kind of data file [default: found from the file]
    #[arg(long, value_name = "FORMAT", value_parser = INPUT_FORMATS, ignore_case = true)]
    pub input: Option<Format>,
    /// The index of the first feature [default: the model's; in training, 0 if that index occurs; or else 1]
    #[arg(long, value_name = "0|1", value_parser = index_base, help_heading = "LIBSVM text")]
    pub index_base: Option<IndexBase>,
}

/// The columns of a training table that are neither plain features nor the label.
#[derive(Args, Default)]
#[command(next_help_heading = "CSV and TSV")]
pub struct ColumnRoles {
    /// Columns to take as text even if they have numbers; repeat, or separate by commas
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub text: Vec<String>,
    /// A column of weights: 2 counts as two copies of the row
    #[arg(long, value_name = "COLUMN")]
    pub weight: Option<String>,
    /// A column whose equal values stay in one fold, and on one side of --holdout
    #[arg(long, value_name = "COLUMN")]
    pub group: Option<String>,
}
