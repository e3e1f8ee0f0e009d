//! Newton's linear system, which is solved by a factor of its matrix or by conjugate gradients.

use widemargin_core::{Monitor, Stop};

use crate::data::Design;
use crate::methods::{conjugate_gradients::conjugate_gradients, hessian::Hessian, row_set::RowSet};
use crate::tuning::{DIAGONAL_WEIGHT, MAX_CG_STEPS, RIDGES};

/// `(diag(0, I) + slope · Σ Cᵢzᵢzᵢᵀ) d = rhs`, with the sum over `rows`.
pub(super) struct System<'a> {
    pub(super) design: &'a Design<'a>,
    pub(super) rows: &'a RowSet,
    pub(super) slope: f64,
    pub(super) rhs: &'a [f64],
    pub(super) monitor: &'a Monitor<'a>,
}

impl System<'_> {
    /// Takes the place of the 0 in `diag(0, I)`. If no row gives the bias any curvature, it gets that of
    /// one row, and the line search finds the length.
    fn bias_curvature(&self) -> f64 {
        let is_flat = self.rows.is_empty() || !self.design.has_bias;
        if is_flat { self.slope * self.design.c[0] } else { 0.0 }
    }

    /// Stalls if the matrix is not finite.
    pub(super) fn solve_exactly(&self, hessian: &mut Hessian) -> Result<Vec<f64>, Stop> {
        hessian.update(self.design, self.rows, self.monitor)?;
        let diagonal = |slot| if slot == 0 { self.bias_curvature() } else { 1.0 };
        hessian.solve(&Vec::from_iter(0..self.rhs.len()), self.slope, diagonal, &RIDGES, self.rhs)
    }

    pub(super) fn solve_roughly(&self) -> Result<Vec<f64>, Stop> {
        let (level, diagonal, mut margins) = (self.design.level, self.preconditioner(), Vec::new());
        let rows = Vec::from_iter(self.rows.iter());
        let multiply = |direction: &[f64]| self.multiply(&rows, direction, &mut margins);
        conjugate_gradients(level, multiply, &diagonal, self.rhs, MAX_CG_STEPS, self.monitor)
    }

    /// The matrix times `direction`, given a list of its `rows`. `margins` is scratch space.
    fn multiply(&self, rows: &[usize], direction: &[f64], margins: &mut Vec<f64>) -> Vec<f64> {
        self.design.margins(rows, direction, margins);
        let terms = rows.iter().zip(margins).map(|(&i, margin)| (i, self.slope * *margin));
        let mut product = direction.to_vec();
        product[0] *= self.bias_curvature();
        self.design.add_rows(&Vec::from_iter(terms), &mut product);
        product
    }

    /// A blend of the matrix's diagonal and the identity (Hsia et al. 2018).
    fn preconditioner(&self) -> Vec<f64> {
        let mut diagonal = vec![1.0; self.design.len];
        diagonal[0] = self.bias_curvature();
        for i in self.rows.iter() {
            let (row, weight) = (self.design.row(i), self.slope * self.design.c[i]);
            diagonal[0] += weight;
            row.for_each(|slot, x| diagonal[slot] += weight * x * x);
        }
        diagonal[1..].iter_mut().for_each(|d| *d = 1.0 - DIAGONAL_WEIGHT + DIAGONAL_WEIGHT * *d);
        diagonal
    }
}

#[cfg(test)]
mod tests {
    use widemargin_core::{Control, SimdLevel};
    use widemargin_testkit::strategies::{Dataset, Shape};

    use super::*;
    use crate::Problem;
    use crate::tuning::{PANEL_COLUMNS, PANEL_ROWS};

    /// The product that checks each solution uses the rows alone, and none of the stored sum.
    #[test]
    fn the_solution_stays_exact_as_rows_enter_and_leave() {
        let monitor = &Monitor::new(Control::new());
        for (width, density) in [(8, 1.0), (2 * PANEL_COLUMNS, 1.0), (60, 0.23)] {
            let data = Dataset::generate(Shape::Overlapping, 2 * PANEL_ROWS, width, 2, density, 1);
            let y = data.signs();
            let problem = Problem::new(&data.x, &y).unwrap().c(0.5);
            let design = &Design::new(&problem, SimdLevel::default()).unwrap();
            let mut hessian = Hessian::new(design, usize::MAX).unwrap();
            let rhs = &Vec::from_iter((0..design.len).map(|j| (j as f64).cos()));
            for (first, every) in [(0, 7), (20, 9), (5, 7), (y.len(), 2), (900, 3)] {
                let rows = &RowSet::of(y.len(), |i| i >= first && i % every != 0);
                let system = System { design, rows, slope: 0.3, rhs, monitor };
                let solution = system.solve_exactly(&mut hessian).unwrap();
                let product =
                    system.multiply(&Vec::from_iter(rows.iter()), &solution, &mut Vec::new());
                assert!(product.iter().zip(rhs).all(|(a, b)| (a - b).abs() < 1e-11));
            }
        }
    }
}
