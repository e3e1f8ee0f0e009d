//! What the readers of both formats use to refuse a file.

use std::collections::BTreeSet;

use crate::Error;

/// About what a model takes for each coefficient or weight as it sorts and transposes them.
pub(crate) const TERM_BYTES: usize = 24;

/// The text may quote the file, so it is kept short, and free of what a terminal would act on.
pub(crate) fn corrupt(what: impl ToString) -> Error {
    Error::Corrupt(what.to_string().replace(char::is_control, " ").chars().take(200).collect())
}

pub(crate) fn require(holds: bool, what: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(corrupt(what)) }
}

pub(crate) fn are_distinct<L: Ord>(labels: &[L]) -> bool {
    labels.iter().collect::<BTreeSet<_>>().len() == labels.len()
}
