//! Which flag settles what the library can only describe, and warnings about the data's ranges and offsets.

use widemargin::io::{self, Cause, Note, TableFault};
use widemargin::{Error, Failure, Features, Report, Scale, Scaling};

use crate::output::terminal;
use crate::report::grid as cells;
use crate::report::summary::feature_name;

/// From this ratio of ranges on, the narrower feature has next to no say in a distance.
const LOPSIDED: f64 = 50.0;
const REGRESSION: &str = "--type svr trains a regression";

pub fn for_error(error: &anyhow::Error) -> Option<&'static str> {
    match error.downcast_ref() {
        Some(Error::MarginCollapsed) => return Some("a lower --smallest-margin searches further"),
        Some(Error::Folds(_)) => {
            return Some(
                "see --folds, and look for a class that has one row or lies in one --group",
            );
        }
        Some(Error::TooManyClasses) => return Some(REGRESSION),
        Some(Error::OutOfMemory) => {
            return Some("see --memory-mb, and --stream for a linear classifier");
        }
        Some(Error::NoCell(Failure::Unfinished(_))) => {
            return Some("see --time-limit and --accept-unfinished");
        }
        _ => {}
    }
    let fault = match error.downcast_ref::<io::Error>()?.cause() {
        Cause::Table(fault) => fault,
        Cause::FractionalLabel(_) => return Some(REGRESSION),
        Cause::Arff(_) => return Some("see --skip-lines"),
        _ => return None,
    };
    Some(match fault {
        TableFault::MissingCell(_) => {
            "use --missing drop or --missing mean; if it is a value, see --missing-markers"
        }
        TableFault::AllDropped => "use --missing mean, or --ignore the emptiest columns",
        TableFault::EmptyColumn(_) => "--ignore leaves it out",
        TableFault::StrayWord { .. } => {
            "mend the cell, or see --text, --label, --skip-lines and --missing-markers"
        }
        TableFault::TooManyValues { .. } => "--ignore leaves it out",
        TableFault::AmbiguousNumber(_) => "use --decimal comma or --decimal point",
        TableFault::Ragged { .. } => {
            "quote a cell that has the delimiter in it; or see --delimiter and --skip-lines"
        }
        TableFault::NoFeatures => "if the cells were not told apart, see --delimiter and --input",
        TableFault::Width { .. } => "see --label, --ignore and --header",
        TableFault::RepeatedHeading(_) => "rename one, or use --skip-lines 1 --header no",
        TableFault::Target { .. } => "--label names another column",
        _ => return None,
    })
}

pub fn for_note(note: &Note) -> Option<&'static str> {
    match note {
        Note::NoHeader => Some("--header yes says otherwise"),
        Note::NumbersAsHeader => Some("--header no says otherwise"),
        Note::Title { .. } => Some("--skip-lines says otherwise"),
        Note::LastIsLabel(_) => Some("--label names another"),
        Note::ManyTexts(_) | Note::Id(_) => Some("--ignore leaves it out"),
        Note::LabelAsFeature(_) => Some("--label or --ignore leaves it out, and --text keeps it"),
        Note::GuessedEncoding(_) => Some("--encoding says otherwise"),
        Note::ByPosition { .. } => Some("--label and --ignore name the others"),
        _ => None,
    }
}

/// `scaler` is the command's way to centre and scale.
pub fn warn_of_rounding(report: &Report, scaler: &str) {
    if let Some(warning) = report.rounding_warning(scaler) {
        terminal::warn(&warning);
    }
}

/// Warns if the widest feature drowns a quarter of them or more.
pub fn warn_of_ranges(x: Features<'_>, weights: Option<&[f64]>) {
    // The fit names any fault of the data.
    let Ok(Some(scaling)) = Scaling::new(Scale::MinMax, &x, weights) else { return };
    let mut ranges: Vec<(f64, usize)> =
        scaling.columns().map(|(column, _, unit)| (unit, column)).collect();
    ranges.sort_by(|a, b| a.0.total_cmp(&b.0));
    let Some(&(widest, wide)) = ranges.last() else { return };
    let (narrower, narrow) = ranges[(ranges.len() - 1) / 4];
    if widest >= LOPSIDED * narrower {
        let [wide, narrow] =
            [wide, narrow].map(|column| feature_name(x.schema(), x.index_base(), column));
        terminal::warn(&format!(
            "the range of {wide} is {} times that of {narrow}, and so drowns it (--scale auto evens them out)",
            cells::rough(widest / narrower)
        ));
    }
}
