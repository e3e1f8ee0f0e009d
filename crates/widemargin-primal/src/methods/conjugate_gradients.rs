//! Preconditioned conjugate gradients, which need only products with a matrix.

use widemargin_core::{Monitor, SimdLevel, Stop};

use crate::data::{add_scaled, dot};
use crate::tuning::CG_TOLERANCE;

/// A rough solution of a positive definite system. However early it stops, the direction leads downhill.
pub(super) fn conjugate_gradients(
    level: SimdLevel,
    mut multiply: impl FnMut(&[f64]) -> Vec<f64>,
    diagonal: &[f64],
    rhs: &[f64],
    max_steps: usize,
    monitor: &Monitor<'_>,
) -> Result<Vec<f64>, Stop> {
    let precondition = |residual: &[f64]| -> Vec<f64> {
        residual.iter().zip(diagonal).map(|(r, d)| r / d).collect()
    };
    let (mut solution, mut residual) = (vec![0.0; rhs.len()], rhs.to_vec());
    let mut direction = precondition(rhs);
    let mut size = dot(level, &residual, &direction);
    let goal = CG_TOLERANCE * CG_TOLERANCE * size;
    for _ in 0..max_steps {
        monitor.poll()?;
        let product = multiply(&direction);
        let length = size / dot(level, &direction, &product);
        if !(length > 0.0 && length.is_finite()) {
            break;
        }
        add_scaled(level, length, &direction, &mut solution);
        add_scaled(level, -length, &product, &mut residual);
        let mut next = precondition(&residual);
        let previous = std::mem::replace(&mut size, dot(level, &residual, &next));
        if size <= goal {
            break;
        }
        add_scaled(level, size / previous, &direction, &mut next);
        direction = next;
    }
    Ok(solution)
}
