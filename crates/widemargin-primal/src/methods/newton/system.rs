//! Newton's linear system, and its solution by conjugate gradients, which need no matrix.

use widemargin_core::{Monitor, Stop};

use crate::data::{Design, add_scaled, dot};
use crate::tuning::{CG_TOLERANCE, DIAGONAL_WEIGHT, MAX_CG_STEPS};

/// `(diag(0, I) + slope · Σ Cᵢzᵢzᵢᵀ) d = rhs`, with the sum over `rows`, which increase.
pub(super) struct System<'a> {
    pub(super) design: &'a Design,
    pub(super) rows: &'a [usize],
    pub(super) slope: f64,
    pub(super) rhs: &'a [f64],
    pub(super) monitor: &'a Monitor<'a>,
}

impl System<'_> {
    /// Takes the place of the 0 in `diag(0, I)`. If no row gives the bias any curvature, it gets that of
    /// one row, and the line search finds the length.
    pub(super) fn bias_curvature(&self) -> f64 {
        let is_flat = self.rows.is_empty() || !self.design.has_bias;
        if is_flat { self.slope * self.design.c[0] } else { 0.0 }
    }

    /// A rough solution. However early the iteration stops, the direction leads downhill.
    pub(super) fn conjugate_gradients(&self) -> Result<Vec<f64>, Stop> {
        let (level, diagonal) = (self.design.level, self.preconditioner());
        let precondition = |residual: &[f64]| -> Vec<f64> {
            residual.iter().zip(&diagonal).map(|(r, d)| r / d).collect()
        };
        let (mut solution, mut residual) = (vec![0.0; self.rhs.len()], self.rhs.to_vec());
        let (mut direction, mut margins) = (precondition(self.rhs), Vec::new());
        let mut size = dot(level, &residual, &direction);
        let goal = CG_TOLERANCE * CG_TOLERANCE * size;
        for _ in 0..MAX_CG_STEPS {
            self.monitor.poll()?;
            let product = self.multiply(&direction, &mut margins);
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

    /// The matrix times `direction`. `margins` is scratch space.
    pub(super) fn multiply(&self, direction: &[f64], margins: &mut Vec<f64>) -> Vec<f64> {
        self.design.margins(self.rows, direction, margins);
        let terms = self.rows.iter().zip(margins).map(|(&i, margin)| (i, self.slope * *margin));
        let mut product = direction.to_vec();
        product[0] *= self.bias_curvature();
        self.design.add_rows(&Vec::from_iter(terms), &mut product);
        product
    }

    /// A blend of the matrix's diagonal and the identity (Hsia et al. 2018).
    fn preconditioner(&self) -> Vec<f64> {
        let mut diagonal = vec![1.0; self.design.len];
        diagonal[0] = self.bias_curvature();
        for &i in self.rows {
            let (row, weight) = (self.design.row(i), self.slope * self.design.c[i]);
            diagonal[0] += weight;
            diagonal[1..].iter_mut().zip(row.dense).for_each(|(sum, x)| *sum += weight * x * x);
            let sparse = row.slots.iter().zip(row.values);
            sparse.for_each(|(&slot, x)| diagonal[slot as usize] += weight * x * x);
        }
        diagonal[1..].iter_mut().for_each(|d| *d = 1.0 - DIAGONAL_WEIGHT + DIAGONAL_WEIGHT * *d);
        diagonal
    }
}
