//! A Newton step on the free variables, for where pairwise steps zigzag.
//!
//! One *pivot* in each group takes up what the others move, which keeps the sum and leaves an
//! unconstrained problem. Its Hessian is often singular, so a ridge of the size of its rounding
//! error is added: the step then runs along flat directions until a variable meets its bound. That
//! variable leaves the Cholesky factor, in `O(f²)`, and the rest go on.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, solve};
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, Par};

use crate::block::Variable;

/// The most nanoseconds, roughly, to spend on variables that leave.
const LONGEST: f64 = 5e7;

/// Roughly the nanoseconds that a step takes on `free` of `len` variables, if none leaves.
pub(crate) fn cost(free: usize, len: usize) -> f64 {
    let (free, len) = (free as f64, len as f64);
    2000.0 + free * (len / 4.0 + free * (6.0 + free / 60.0))
}

#[derive(Default)]
pub(crate) struct Face {
    /// The block positions of the free variables.
    positions: Vec<usize>,
    /// The variables that move on their own, each with its pivot, as indices into `positions`.
    movers: Vec<(usize, Option<usize>)>,
}

pub(crate) struct Outcome {
    /// Block positions with their new values.
    pub(crate) moves: Vec<(usize, f64)>,
    pub(crate) gain: f64,
    pub(crate) cost: f64,
}

impl Face {
    pub(crate) fn add_group(
        &mut self,
        free: impl Iterator<Item = usize>,
        has_sum: bool,
        variables: &[Variable],
    ) {
        let first = self.positions.len();
        self.positions.extend(free);
        let members = first..self.positions.len();
        // The step ends if a pivot meets a bound, so the pivot is the furthest from one.
        let room = |a: usize| {
            variables[self.positions[a]].room(1.0).min(variables[self.positions[a]].room(-1.0))
        };
        let pivot =
            members.clone().max_by(|&a, &b| room(a).total_cmp(&room(b))).filter(|_| has_sum);
        self.movers.extend(members.filter(|&a| Some(a) != pivot).map(|a| (a, pivot)));
    }

    pub(crate) fn positions(&self) -> &[usize] {
        &self.positions
    }

    /// `descent` and `entry` take block positions; `roundoff` is the precision of the entries.
    pub(crate) fn minimise(
        &self,
        variables: &[Variable],
        descent: impl Fn(usize) -> f64,
        entry: impl Fn(usize, usize) -> f64,
        roundoff: f64,
    ) -> Outcome {
        let mut outcome = Outcome {
            moves: Vec::new(),
            gain: 0.0,
            cost: cost(self.positions.len(), variables.len()),
        };
        let size = self.movers.len();
        let hessian =
            Mat::from_fn(size, size, |a, b| self.across(b, |j| self.across(a, |i| entry(i, j))));
        let noise = roundoff * self.positions.iter().map(|&k| entry(k, k)).fold(0.0, f64::max);
        let Some(mut factor) = Factor::new(&hessian, 4.0 * noise * size as f64) else {
            return outcome;
        };

        let mut descent = Mat::from_fn(size, 1, |a, _| self.across(a, &descent));
        let mut current: Vec<Variable> = self.positions.iter().map(|&k| variables[k]).collect();
        let mut bend = Mat::zeros(size, 1);
        while outcome.cost < LONGEST {
            let direction = factor.solve(&descent);
            matmul(&mut bend, Accum::Replace, &hessian, &direction, 1.0, Par::Seq);
            let with_direction =
                |v: &Mat<f64>| (0..size).map(|a| v[(a, 0)] * direction[(a, 0)]).sum::<f64>();
            let (slope, curvature) = (
                with_direction(&descent),
                with_direction(&bend).max(noise * with_direction(&direction)),
            );
            if !(slope > 0.0 && (slope / curvature).is_finite()) {
                break;
            }

            let (step, blocker) = self.advance(&mut current, &direction, slope / curvature);
            (0..size).for_each(|a| descent[(a, 0)] -= step * bend[(a, 0)]);
            outcome.gain += step * (slope - step * curvature / 2.0);
            outcome.cost += 500.0 + (size * size) as f64;
            match self.movers.iter().position(|&(variable, _)| Some(variable) == blocker) {
                Some(mover) => factor.remove(mover),
                None => break,
            }
        }
        outcome.moves =
            self.positions.iter().zip(current).map(|(&k, variable)| (k, variable.x)).collect();
        outcome
    }

    /// A mover's value less its pivot's.
    fn across(&self, mover: usize, value: impl Fn(usize) -> f64) -> f64 {
        let (variable, pivot) = self.movers[mover];
        value(self.positions[variable]) - pivot.map_or(0.0, |pivot| value(self.positions[pivot]))
    }

    /// Moves up to `wanted` along `direction`. Returns how far, and which variable stopped it.
    fn advance(
        &self,
        current: &mut [Variable],
        direction: &Mat<f64>,
        wanted: f64,
    ) -> (f64, Option<usize>) {
        let mut rates = vec![0.0; current.len()];
        for (a, &(variable, pivot)) in self.movers.iter().enumerate() {
            rates[variable] = direction[(a, 0)];
            pivot.inspect(|&pivot| rates[pivot] -= direction[(a, 0)]);
        }
        let (mut step, mut blocker) = (wanted, None);
        for (a, (variable, &rate)) in current.iter().zip(&rates).enumerate() {
            if rate != 0.0 && variable.room(rate) / rate.abs() < step {
                (step, blocker) = (variable.room(rate) / rate.abs(), Some(a));
            }
        }
        for (variable, rate) in current.iter_mut().zip(rates) {
            variable.x = variable.moved(step * rate, (step * rate).abs());
        }
        (step, blocker)
    }
}

/// `LLᵀ = H + ridge·I` over the movers that remain. One that has left keeps a row and column of the
/// identity, so nothing is ever renumbered.
struct Factor {
    lower: Mat<f64>,
    has_left: Vec<bool>,
}

impl Factor {
    /// `None` if the matrix is empty or indefinite.
    fn new(hessian: &Mat<f64>, ridge: f64) -> Option<Self> {
        let size = hessian.nrows();
        let mut lower = hessian.clone();
        (0..size).for_each(|a| lower[(a, a)] += ridge);
        let mut scratch = MemBuffer::new(factor::cholesky_in_place_scratch::<f64>(
            size,
            Par::Seq,
            Default::default(),
        ));
        let stack = MemStack::new(&mut scratch);
        factor::cholesky_in_place(
            lower.as_mut(),
            Default::default(),
            Par::Seq,
            stack,
            Default::default(),
        )
        .ok()?;
        (size > 0).then(|| Self { lower, has_left: vec![false; size] })
    }

    fn solve(&self, right: &Mat<f64>) -> Mat<f64> {
        let mut solution =
            Mat::from_fn(
                right.nrows(),
                1,
                |a, _| if self.has_left[a] { 0.0 } else { right[(a, 0)] },
            );
        let column: MatMut<'_, f64> = solution.as_mut();
        solve::solve_in_place(self.lower.as_ref(), column, Par::Seq, MemStack::new(&mut []));
        solution
    }

    /// Folds a mover's column into the later ones by plane rotations.
    fn remove(&mut self, mover: usize) {
        let mut spike = self.lower.col_as_slice(mover).to_vec();
        self.has_left[mover] = true;
        self.lower.row_mut(mover).fill(0.0);
        self.lower.col_mut(mover).fill(0.0);
        self.lower[(mover, mover)] = 1.0;
        for j in mover + 1..spike.len() {
            let (column, spike) = (&mut self.lower.col_as_slice_mut(j)[j..], &mut spike[j..]);
            let radius = column[0].hypot(spike[0]);
            let (cos, sin) = (column[0] / radius, spike[0] / radius);
            for (l, s) in column.iter_mut().zip(spike) {
                (*l, *s) = (cos * *l + sin * *s, cos * *s - sin * *l);
            }
        }
    }
}
