//! A problem in the solvers' own layout, which related fits can share.

use std::fmt;

use widemargin_core::SimdLevel;

use crate::certificate::Point;
use crate::data::{Design, TargetScale, require_rows};
use crate::error::{require, require_len};
use crate::{Error, Problem, Solution};

/// A problem that has been checked and copied into the solvers' own layout. On easy data that takes a
/// third of a fit's time, and the folds of a cross-validation need it only once.
///
/// ```
/// use widemargin_primal::{Problem, Solver};
///
/// let problem = Problem::new(&[[0.0], [2.0], [3.0]], &[-1.0, 1.0, 1.0])?;
/// let all = Solver::new().prepare(&problem)?;
/// let whole = Solver::new().solve_prepared(&all)?;
/// let fold = Solver::new().resume(&whole).solve_prepared(&all.only(&[0, 2])?)?;
/// assert!((all.decision_values(&fold, &[1])?[0] - 1.0 / 3.0).abs() < 1e-9);
/// # Ok::<(), widemargin_primal::Error>(())
/// ```
pub struct Prepared {
    pub(crate) design: Design,
    /// The index in the problem of each row of the design, increasing.
    rows: Vec<usize>,
    problem_rows: usize,
}

impl Prepared {
    pub(crate) fn new(problem: &Problem<'_>, level: SimdLevel) -> Result<Self, Error> {
        problem.check()?;
        let design = Design::new(problem, level)?;
        let rows = problem.weighted_rows().map(|(index, _)| index).collect();
        Ok(Self { design, rows, problem_rows: problem.x.rows() })
    }

    /// The same problem, as if only these rows had any weight. The indices must increase, and each
    /// row must have a positive weight in `self`.
    pub fn only(&self, rows: &[usize]) -> Result<Self, Error> {
        let design = self.design.select(&self.positions(rows)?)?;
        let positives = design.y.iter().filter(|&&y| y > 0.0).count();
        require_rows(
            rows.len() as u64,
            positives as u64,
            design.has_bias && !design.loss.is_regression(),
        )?;
        Ok(Self { design, rows: rows.to_vec(), ..*self })
    }

    /// A solution's `w·x + b` for these rows, which must be as [`only`](Self::only) requires.
    pub fn decision_values(&self, solution: &Solution, rows: &[usize]) -> Result<Vec<f64>, Error> {
        let TargetScale { centre, unit } = self.design.columns.targets;
        let values = self.design.decision_values(&self.positions(rows)?, &self.vector(solution));
        Ok(values.into_iter().map(|value| value * unit + centre).collect())
    }

    /// Where these rows of the problem are in the design.
    fn positions(&self, rows: &[usize]) -> Result<Vec<usize>, Error> {
        let mut own = self.rows.iter().enumerate();
        let positions: Vec<usize> =
            rows.iter().map_while(|row| Some(own.find(|(_, own)| *own == row)?.0)).collect();
        require(positions.len() == rows.len(), "the rows must increase, and have weight")?;
        Ok(positions)
    }

    fn vector(&self, solution: &Solution) -> Vec<f64> {
        let bias = self.design.bias_feature() * solution.bias();
        self.design.columns.vector(solution.sparse_weights(), bias)
    }

    /// A solution as a starting point, with each `α` clipped to its bounds in this problem.
    pub(crate) fn warm_start(&self, solution: &Solution) -> Result<Point, Error> {
        let (design, alphas) = (&self.design, solution.alphas().unwrap_or_default());
        require_len("α in the warm start", alphas.len(), self.problem_rows)?;
        let clipped = |(&row, c): (&usize, &f64)| {
            design.loss.clip(alphas[row] / design.columns.targets.unit / c)
        };
        let beta: Vec<f64> = self.rows.iter().zip(&design.c).map(clipped).collect();
        let (v, combination) = (self.vector(solution), design.combination(&beta));
        Ok(Point { shortfalls: design.shortfalls(&v), combination, v, beta })
    }

    /// The `α` of each of the problem's rows.
    pub(crate) fn alphas(&self, point: &Point) -> Vec<f64> {
        let mut alphas = vec![0.0; self.problem_rows];
        let factor = point.dual_shrinkage(&self.design) * self.design.columns.targets.unit;
        for ((&row, beta), c) in self.rows.iter().zip(&point.beta).zip(&self.design.c) {
            alphas[row] = beta * c * factor;
        }
        alphas
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Prepared({} rows)", self.rows.len())
    }
}
