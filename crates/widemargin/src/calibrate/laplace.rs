//! Fits a Laplace distribution to a regression's errors (Lin and Weng 2004).

use crate::problem::HeldOutRow;

/// The `σ` of the density `exp(−|z|/σ) / 2σ`. It is the mean absolute error, leaving out the errors
/// beyond five standard deviations.
pub(crate) fn laplace_scale(rows: &[HeldOutRow]) -> f64 {
    let mean_up_to = |limit: f64| {
        let errors = rows.iter().map(|row| ((row.y - row.f).abs(), row.weight));
        let (mut sum, mut total) = (0.0, 0.0);
        for (error, weight) in errors.filter(|&(error, _)| error <= limit) {
            (sum, total) = (sum + weight * error, total + weight);
        }
        if total > 0.0 { sum / total } else { 0.0 }
    };
    mean_up_to(5.0 * std::f64::consts::SQRT_2 * mean_up_to(f64::INFINITY))
}
