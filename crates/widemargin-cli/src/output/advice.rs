//! The library's errors and notes cannot name a flag, so this adds the one that would help.

use widemargin::io::{self, Cause, Note, TableFault};
use widemargin::{Error, Failure};

use super::terminal;

const REGRESSION: &str = "--type svr trains a regression";

pub fn for_error(error: &anyhow::Error) -> Option<&'static str> {
    error.downcast_ref().and_then(for_fit_error).or_else(|| for_read_error(error.downcast_ref()?))
}

fn for_fit_error(error: &Error) -> Option<&'static str> {
    Some(match error {
        Error::MarginCollapsed => "a lower --smallest-margin searches further",
        Error::Folds(_) => {
            "see --folds, and look for a class that has one row or lies in one --group"
        }
        Error::TooManyClasses => REGRESSION,
        Error::OutOfMemory => "see --memory-mb, and --stream for a linear classifier",
        Error::NoCell(Failure::Unfinished(_)) => "see --time-limit and --accept-unfinished",
        Error::SearchTime => "give a longer --search-time, or fewer --folds",
        _ => return None,
    })
}

fn for_read_error(error: &io::Error) -> Option<&'static str> {
    let fault = match error.cause() {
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
        TableFault::EmptyColumn(_)
        | TableFault::EmptyInTraining(_)
        | TableFault::TooManyValues { .. } => "--ignore leaves it out",
        TableFault::StrayWord { .. } => {
            "mend the cell, or see --text, --label, --skip-lines and --missing-markers"
        }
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

/// Prints a note from the table reader, with the flag that overrides its choice.
pub fn print_note(note: &Note) {
    let print = if note.is_warning() { terminal::warn } else { terminal::note };
    let advice = match note {
        Note::NoHeader => "--header yes says otherwise",
        Note::NumbersAsHeader => "--header no says otherwise",
        Note::Title { .. } => "--skip-lines says otherwise",
        Note::LastIsLabel(_) => "--label names another",
        Note::ManyTexts(_) | Note::Id(_) => "--ignore leaves it out",
        Note::LabelAsFeature(_) => "--label or --ignore leaves it out, and --text keeps it",
        Note::GuessedEncoding(_) => "--encoding says otherwise",
        Note::ByPosition { .. } => "--label and --ignore name the others",
        _ => return print(&note.to_string()),
    };
    print(&format!("{note} ({advice})"));
}
