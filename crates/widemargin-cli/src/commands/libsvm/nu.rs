//! ν-SVC at a ν that has no machine. LIBSVM writes a model all the same, so scripts count on one.

use anyhow::Result;
use widemargin::{Error, Model, Svc};

use crate::output::terminal;

/// Raises ν until there is a margin. It is lowered to the limit only for a fold, which may be less balanced
/// than its file.
pub fn nearest_workable(
    wanted: f64,
    is_fold: bool,
    fit: impl Fn(f64) -> Result<Model>,
) -> Result<Model> {
    let (mut nu, mut most) = (wanted, 1.0_f64);
    let model = loop {
        let error = match fit(nu) {
            Ok(model) => break model,
            Err(error) => error,
        };
        match error.downcast_ref() {
            Some(&Error::NuTooLarge { limit, .. }) if limit < nu && (is_fold || nu > wanted) => {
                (nu, most) = (limit, limit)
            }
            Some(Error::MarginCollapsed) if nu < most => nu = most.min((1.25 * nu).max(nu + 0.02)),
            _ => return Err(error),
        }
    };
    if nu != wanted {
        let cause = if nu > wanted { "the margin collapses" } else { "a fold is too unbalanced" };
        terminal::warn(&format!("{cause} at -n {wanted}, so it was trained at {nu:.4}"));
    }
    Ok(model)
}

/// Refuses a ν that is too large for the whole file, and not just for a fold.
pub fn require_feasible(nu: f64, classes: &[i64]) -> Result<()> {
    // The limit is checked before a fit starts, and the features have no part in it.
    let svc = Svc::new().nu(nu).time_limit(std::time::Duration::ZERO);
    match svc.fit(&vec![[0.0]; classes.len()], classes) {
        Err(error @ Error::NuTooLarge { .. }) => Err(error.into()),
        _ => Ok(()),
    }
}
