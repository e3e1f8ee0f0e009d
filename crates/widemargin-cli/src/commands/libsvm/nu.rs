//! ν-SVC at a ν that has no solution. LIBSVM writes a model even then, so scripts expect one.

use anyhow::Result;
use widemargin::{Error, Model, Svc};

use crate::output::terminal;

/// Raises ν until the margin no longer collapses. A ν that is too large is lowered to its limit
/// only in a fold, whose classes may be less balanced than those of the whole file.
pub fn fit_at_nearest_feasible(
    wanted: f64,
    is_fold: bool,
    fit: impl Fn(f64) -> Result<Model>,
) -> Result<Model> {
    let (mut nu, mut max_nu) = (wanted, 1.0_f64);
    let model = loop {
        let outcome = fit(nu);
        match outcome.as_ref().err().and_then(|error| error.downcast_ref()) {
            Some(&Error::NuTooLarge { limit, .. }) if limit < nu && (is_fold || nu > wanted) => {
                (nu, max_nu) = (limit, limit)
            }
            Some(Error::MarginCollapsed) if nu < max_nu => {
                nu = max_nu.min((1.25 * nu).max(nu + 0.02))
            }
            _ => break outcome?,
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
    // The library checks the limit before it starts to fit, and from the labels alone.
    let svc = Svc::new().nu(nu).time_limit(std::time::Duration::ZERO);
    match svc.fit(&vec![[0.0]; classes.len()], classes) {
        Err(error @ Error::NuTooLarge { .. }) => Err(error.into()),
        _ => Ok(()),
    }
}
