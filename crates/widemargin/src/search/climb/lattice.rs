//! Where a grid's cells lie, and which are neighbours.
//!
//! Kernels that differ only in γ form a *series*, and within one a cell has four coordinates. Cells
//! of different series are never neighbours, since another kernel or degree wants another C and γ.

use crate::Family;
use crate::search::axes::{Axes, differ_only_in_gamma};

/// A cell's positions among the values of γ, ν, ε and C.
type Coordinates = [usize; 4];
const GAMMA: usize = 0;
const NU: usize = 1;
const EPSILON: usize = 2;
const C: usize = 3;

/// The diagonal along which C·γ is constant. Good cells lie on such a ridge.
const RIDGE: [isize; 4] = [-1, 0, 0, 1];
const DIRECTIONS: [[isize; 4]; 5] = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], RIDGE];
/// A long step changes C or γ by at least this factor, so that on a fine grid it rises above the noise.
const LONG_STEP: f64 = 3.0;
/// The ν to start nearest to. It is seldom too large for the smaller class, or too small for a margin.
const START_NU: f64 = 0.2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Short,
    Long,
}

#[derive(Clone, Debug)]
pub(super) struct Lattice {
    pub(super) axes: Axes,
    /// The kernels of each series, by increasing γ.
    series: Vec<Vec<usize>>,
    /// Each kernel's series, and its position there.
    places: Vec<(usize, usize)>,
}

impl Lattice {
    pub(super) fn new(axes: Axes) -> Self {
        let (kernels, mut places) = (&axes.kernels, vec![(0, 0); axes.kernels.len()]);
        let numbers = Vec::from_iter(0..kernels.len());
        let runs = numbers.chunk_by(|&a, &b| differ_only_in_gamma(&kernels[a], &kernels[b]));
        let mut series: Vec<Vec<usize>> = runs.map(<[_]>::to_vec).collect();
        for (number, own) in series.iter_mut().enumerate() {
            let gamma = |kernel: usize| kernels[kernel].gamma().unwrap_or(0.0);
            own.sort_by(|&a, &b| gamma(a).total_cmp(&gamma(b)));
            own.iter().enumerate().for_each(|(k, &kernel)| places[kernel] = (number, k));
        }
        Self { axes, series, places }
    }

    pub(super) fn series(&self) -> usize {
        self.series.len()
    }

    pub(super) fn family(&self, series: usize) -> Family {
        self.axes.kernels[self.series[series][0]].family()
    }

    pub(super) fn series_of(&self, cell: usize) -> usize {
        self.locate(cell).0
    }

    pub(super) fn share_kernel(&self, a: usize, b: usize) -> bool {
        self.axes.positions(a)[0] == self.axes.positions(b)[0]
    }

    /// Whether a step goes up in C, to a value that only the list's extension has.
    pub(super) fn raises_c_past_list(&self, from: usize, to: usize) -> bool {
        let [from, to] = [from, to].map(|cell| self.axes.c[self.locate(cell).1[C]]);
        to > from && to > self.axes.largest_listed_c
    }

    /// The cell of a series that is nearest to this γ and C, followed by one to each side in γ.
    pub(super) fn starts(&self, series: usize, gamma: f64, c: f64) -> Vec<usize> {
        let nearest = |axis: usize, goal: f64| {
            let distance = |k| self.value(series, axis, k).map_or(0.0, |it| (it / goal).ln().abs());
            (0..self.len(series, axis)).min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
        };
        let middle = Some((self.axes.epsilon.len() - 1) / 2);
        let centre = [nearest(GAMMA, gamma), nearest(NU, START_NU), middle, nearest(C, c)];
        let centre = centre.map(Option::unwrap_or_default);
        let sides = [-1, 1].map(|sign| self.moved(series, centre, [sign, 0, 0, 0], Step::Long));
        let cells = [centre].into_iter().chain(sides.into_iter().flatten());
        cells.map(|at| self.cell_at(series, at)).collect()
    }

    pub(super) fn neighbours(&self, cell: usize, step: Step) -> impl Iterator<Item = usize> {
        let directions = DIRECTIONS.into_iter().flat_map(|it| [it, it.map(|sign| -sign)]);
        directions.filter_map(move |direction| self.neighbour(cell, direction, step))
    }

    /// The neighbour with a larger γ.
    pub(super) fn next_gamma(&self, cell: usize) -> Option<usize> {
        self.neighbour(cell, DIRECTIONS[GAMMA], Step::Long)
    }

    /// The cells that differ only in a lower C, from the nearest down.
    pub(super) fn at_lower_c(&self, cell: usize) -> impl Iterator<Item = usize> {
        (cell - self.locate(cell).1[C]..cell).rev()
    }

    fn neighbour(&self, cell: usize, direction: [isize; 4], step: Step) -> Option<usize> {
        let (series, from) = self.locate(cell);
        Some(self.cell_at(series, self.moved(series, from, direction, step)?))
    }

    /// How far apart two cells of one series are, in short steps. Those along the ridge count half.
    pub(super) fn distance(&self, a: usize, b: usize) -> usize {
        let ([gamma, nu, epsilon, c], other) = (self.locate(a).1, self.locate(b).1);
        let off_ridge = (gamma + c).abs_diff(other[GAMMA] + other[C]);
        gamma.abs_diff(other[GAMMA])
            + 2 * (off_ridge + nu.abs_diff(other[NU]) + epsilon.abs_diff(other[EPSILON]))
    }

    /// A key that rises with how closely the cell can fit the rows, and so with the time that it takes.
    pub(super) fn capacity(&self, cell: usize) -> [isize; 4] {
        let [gamma, nu, epsilon, c] = self.locate(cell).1.map(|k| k as isize);
        [c, -nu, -epsilon, gamma]
    }

    fn moved(
        &self,
        series: usize,
        from: Coordinates,
        by: [isize; 4],
        step: Step,
    ) -> Option<Coordinates> {
        let mut to = from;
        for (axis, sign) in by.into_iter().enumerate().filter(|&(_, sign)| sign != 0) {
            let next =
                |k: usize| k.checked_add_signed(sign).filter(|&k| k < self.len(series, axis));
            let is_near = |k: usize| {
                let values = self.value(series, axis, k).zip(self.value(series, axis, from[axis]));
                values.is_some_and(|(a, b)| a.max(b) < LONG_STEP * a.min(b))
            };
            to[axis] = next(from[axis])?;
            while step == Step::Long && matches!(axis, GAMMA | C) && is_near(to[axis]) {
                let Some(further) = next(to[axis]) else { break };
                to[axis] = further;
            }
        }
        Some(to)
    }

    fn list(&self, axis: usize) -> &[Option<f64>] {
        [&self.axes.nu, &self.axes.epsilon, &self.axes.c][axis - 1]
    }

    fn len(&self, series: usize, axis: usize) -> usize {
        if axis == GAMMA { self.series[series].len() } else { self.list(axis).len() }
    }

    fn value(&self, series: usize, axis: usize, k: usize) -> Option<f64> {
        if axis == GAMMA {
            self.axes.kernels[self.series[series][k]].gamma()
        } else {
            self.list(axis)[k]
        }
    }

    fn locate(&self, cell: usize) -> (usize, Coordinates) {
        let [kernel, nu, epsilon, c] = self.axes.positions(cell);
        let (series, gamma) = self.places[kernel];
        (series, [gamma, nu, epsilon, c])
    }

    fn cell_at(&self, series: usize, [gamma, nu, epsilon, c]: Coordinates) -> usize {
        self.axes.cell_at([self.series[series][gamma], nu, epsilon, c])
    }
}
