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
pub struct Prepared(pub(crate) Instance<'static>);

/// A problem that has been checked, with its design.
pub(crate) struct Instance<'a> {
    pub(crate) design: Design<'a>,
    /// The index in the problem of each row of the design, increasing. It is empty if the design has them all.
    rows: Vec<usize>,
    problem_rows: usize,
}

impl Prepared {
    pub(crate) fn new(problem: &Problem<'_>, level: SimdLevel) -> Result<Self, Error> {
        let Instance { design, rows, problem_rows } = Instance::new(problem, level)?;
        Ok(Self(Instance { design: design.into_owned()?, rows, problem_rows }))
    }

    /// The same problem, as if only these rows had any weight. The indices must increase, and each
    /// row must have a positive weight in `self`.
    pub fn only(&self, rows: &[usize]) -> Result<Self, Error> {
        let design = self.0.design.select(&self.0.positions(rows)?)?;
        let positives = design.y.iter().filter(|&&y| y > 0.0).count();
        require_rows(
            rows.len() as u64,
            positives as u64,
            design.has_bias && !design.loss.is_regression(),
        )?;
        Ok(Self(Instance { design, rows: rows.to_vec(), problem_rows: self.0.problem_rows }))
    }

    /// A solution's `w·x + b` for these rows, which must be as [`only`](Self::only) requires.
    pub fn decision_values(&self, solution: &Solution, rows: &[usize]) -> Result<Vec<f64>, Error> {
        let Self(all) = self;
        let TargetScale { centre, unit } = all.design.columns.targets;
        let values = all.design.decision_values(&all.positions(rows)?, &all.vector(solution));
        Ok(values.into_iter().map(|value| value * unit + centre).collect())
    }
}

impl<'a> Instance<'a> {
    pub(crate) fn new(problem: &Problem<'a>, level: SimdLevel) -> Result<Self, Error> {
        problem.check()?;
        let (design, problem_rows) = (Design::new(problem, level)?, problem.x.rows());
        let rows = problem.weighted_rows().map(|(index, _)| index);
        let rows = if design.rows() < problem_rows { rows.collect() } else { Vec::new() };
        Ok(Self { design, rows, problem_rows })
    }

    /// The index in the problem of each row of the design.
    fn rows(&self) -> impl Iterator<Item = usize> {
        (0..self.design.rows()).map(|k| self.rows.get(k).copied().unwrap_or(k))
    }

    /// Where these rows of the problem are in the design.
    fn positions(&self, rows: &[usize]) -> Result<Vec<usize>, Error> {
        let mut own = self.rows().enumerate();
        let positions: Vec<usize> =
            rows.iter().map_while(|row| Some(own.find(|(_, own)| own == row)?.0)).collect();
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
        let clipped = |(row, c): (usize, &f64)| {
            design.loss.clip(alphas[row] / design.columns.targets.unit / c)
        };
        let beta: Vec<f64> = self.rows().zip(&*design.c).map(clipped).collect();
        let (v, combination) = (self.vector(solution), design.combination(&beta));
        Ok(Point { shortfalls: design.shortfalls(&v), combination, v, beta })
    }

    /// The `α` of each of the problem's rows.
    pub(crate) fn alphas(&self, point: &Point) -> Vec<f64> {
        let mut alphas = vec![0.0; self.problem_rows];
        let factor = point.dual_shrinkage(&self.design) * self.design.columns.targets.unit;
        for ((row, beta), c) in self.rows().zip(&point.beta).zip(&*self.design.c) {
            alphas[row] = beta * c * factor;
        }
        alphas
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Prepared({} rows)", self.0.design.rows())
    }
}
