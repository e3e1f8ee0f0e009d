//! What the readers of both formats use to refuse a malformed file.

use std::collections::BTreeSet;

use widemargin_core::memory;

use crate::Error;

/// The message may quote the file, so it is kept short, and free of control characters.
pub(super) fn corrupt(what: impl ToString) -> Error {
    Error::Corrupt(what.to_string().replace(char::is_control, " ").chars().take(200).collect())
}

pub(super) fn require(holds: bool, otherwise: &str) -> Result<(), Error> {
    require_some(holds.then_some(()), otherwise)
}

pub(super) fn require_some<T>(value: Option<T>, otherwise: &str) -> Result<T, Error> {
    value.ok_or_else(|| corrupt(otherwise))
}

/// The one of the `known` variants that has the `stored` name. `what` says what they are variants of.
pub(super) fn by_name<T: Copy>(
    known: &[T],
    name: fn(T) -> &'static str,
    stored: &str,
    what: &str,
) -> Result<T, Error> {
    let found = known.iter().copied().find(|&variant| name(variant) == stored);
    found.ok_or_else(|| corrupt(format_args!("its {what} is unknown")))
}

/// Checks that there is memory to sort and transpose this many coefficients or weights, at about 24 bytes each.
pub(super) fn probe_terms(count: usize) -> Result<(), Error> {
    Ok(memory::probe(24 * count)?)
}

pub(crate) fn are_distinct<L: Ord>(labels: &[L]) -> bool {
    labels.iter().collect::<BTreeSet<_>>().len() == labels.len()
}
