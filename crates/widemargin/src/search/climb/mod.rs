//! The quick search: proposes rounds of fits and records their scores, but fits nothing itself.
//!
//! Nearly all of a grid's time goes to cells that are far from the best, so this climbs instead. To
//! *screen* a cell is to score it on a few folds, and to *complete* it is to give it the others too.
//!
//! 1. In each [series](lattice), screen three values of γ. Then screen the neighbours of the
//!    best cell that has untried ones, again and again, until that stops finding a better cell.
//! 2. Complete the few leaders.
//! 3. Screen the nearest neighbours of the best complete cell, and complete any that joins the leaders.
//! 4. If no cell stands out, as when all only guess, screen ever larger γ.
//!
//! Each round follows from the scores alone, and so repeats exactly. With a time limit, a leader is
//! completed sooner, and a search that is not quick goes on to fill the grid.

mod ascent;
mod lattice;
mod standings;
mod start;
mod time_budget;

use std::collections::BTreeSet;
use std::iter::successors;
use std::time::Duration;

use widemargin_kernel::Kernel;

use self::ascent::Ascent;
use self::lattice::{Lattice, Step};
use self::standings::{FAILED, Standings};
pub(super) use self::start::Start;
pub(super) use self::time_budget::TimeBudget;
use super::axes::{Axes, GridPoint};

/// Each of these cells is to be scored on each of these folds. Both lists increase.
#[derive(Clone, Debug)]
pub struct Round {
    pub cells: Vec<usize>,
    pub folds: Vec<usize>,
    /// Fits that are not done by then are to be given up.
    pub time_limit: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Purpose {
    Screen,
    Complete,
    /// All folds at once.
    Fill,
}

#[derive(Clone, Debug)]
pub struct Climb {
    standings: Standings,
    /// The folds that screen a cell, and the others.
    folds: [Vec<usize>; 2],
    /// One for each series.
    ascents: Vec<Ascent>,
    has_ascended: bool,
    finalists: usize,
    /// The merit that no cell can beat.
    perfect: f64,
    /// The last round's purpose, and those of its cells that are not yet recorded.
    pending: (Purpose, BTreeSet<usize>),
    budget: Option<TimeBudget>,
    fills_grid: bool,
}

impl Climb {
    pub(super) fn new(
        axes: Axes,
        start: Start,
        budget: Option<TimeBudget>,
        is_quick: bool,
    ) -> Self {
        let lattice = Lattice::new(axes);
        let ascent = |series| {
            let gamma = start.gammas[&lattice.family(series)];
            Ascent::new(lattice.starts(series, gamma, start.c), start.max_idle_moves)
        };
        Self {
            ascents: (0..lattice.series()).map(ascent).collect(),
            standings: Standings::new(lattice, start.folds[0].len()),
            folds: start.folds,
            has_ascended: false,
            finalists: start.finalists,
            perfect: 1.0,
            pending: (Purpose::Screen, BTreeSet::new()),
            budget,
            fills_grid: !is_quick,
        }
    }

    /// For scores that are not one of the library's metrics, and so may exceed 1.
    #[must_use]
    pub fn unbounded(self) -> Self {
        Self { perfect: f64::INFINITY, ..self }
    }

    pub fn settings(&self, cell: usize) -> (&Kernel, GridPoint) {
        self.standings.lattice.axes.settings(cell)
    }

    /// The next round, or `None` at the end. Leaving a cell of the last round unrecorded ends the climb.
    pub fn propose(&mut self) -> Option<Round> {
        if !self.pending.1.is_empty() {
            return None;
        }
        self.budget.iter_mut().for_each(TimeBudget::end_round);
        let (purpose, cells) = self.next_cells()?;
        let mut folds = match purpose {
            Purpose::Screen => self.folds[0].clone(),
            Purpose::Complete => self.folds[1].clone(),
            Purpose::Fill => self.folds.concat(),
        };
        folds.sort_unstable();
        self.pending = (purpose, BTreeSet::from_iter(cells));
        let (cells, best) = (Vec::from_iter(self.pending.1.iter().copied()), self.standings.best());
        let time_limit = match &mut self.budget {
            Some(budget) => Some(budget.begin_round(&cells, folds.len(), best)?),
            None => None,
        };
        Some(Round { cells, folds, time_limit })
    }

    /// Takes a cell's score on all the folds that it has had, negated if lower is better, or `None` if it has none.
    /// `spread` is the standard deviation over those folds.
    pub fn record(&mut self, cell: usize, merit: Option<f64>, spread: f64) {
        let (purpose, merit) = (self.pending.0, merit.filter(|it| !it.is_nan()).unwrap_or(FAILED));
        self.pending.1.remove(&cell);
        if purpose != Purpose::Screen || self.folds[1].is_empty() || merit == FAILED {
            self.standings.complete.insert(cell, merit);
            self.standings.spreads.insert(cell, spread);
        }
        if purpose == Purpose::Screen {
            self.standings.screened.insert(cell, merit);
            self.standings.screened_spreads.insert(cell, spread);
            self.ascents[self.standings.lattice.series_of(cell)].record(cell, merit);
        }
    }

    /// Whether time ended it, before it had done all that it meant to.
    pub fn is_cut_short(&self) -> bool {
        !self.pending.1.is_empty()
    }

    fn next_cells(&mut self) -> Option<(Purpose, Vec<usize>)> {
        let some = |purpose, cells: Vec<usize>| (!cells.is_empty()).then_some((purpose, cells));
        if self.standings.complete.values().any(|&merit| merit == self.perfect) {
            return some(Purpose::Fill, self.nearest_incomplete());
        }
        (some(Purpose::Complete, self.urgent_leader()))
            .or_else(|| some(Purpose::Screen, self.starts()))
            .or_else(|| some(Purpose::Screen, self.moves()))
            .or_else(|| some(Purpose::Complete, self.standings.leaders(self.finalists)))
            .or_else(|| some(Purpose::Screen, self.around_the_best()))
            .or_else(|| some(Purpose::Screen, self.beyond_a_plateau()))
            .or_else(|| some(Purpose::Fill, self.nearest_incomplete()))
    }

    /// With a time limit, there must soon be a cell that can win, and near the end it must be the
    /// leader. And a first leader that looks perfect may end the search at once.
    fn urgent_leader(&self) -> Vec<usize> {
        let looks_perfect = || self.ascents.iter().any(|ascent| ascent.top.1 == self.perfect);
        let is_urgent = match self.standings.best() {
            None => self.budget.is_some() || looks_perfect(),
            Some(_) => self.budget.as_ref().is_some_and(TimeBudget::is_short),
        };
        if is_urgent { self.standings.leaders(1) } else { Vec::new() }
    }

    fn starts(&self) -> Vec<usize> {
        let is_first = self.standings.screened.is_empty();
        let most = if self.budget.is_some() && is_first { 1 } else { usize::MAX };
        let starts = self.ascents.iter().flat_map(|ascent| &ascent.starts).copied();
        starts.filter(|&cell| self.standings.is_untried(cell)).take(most).collect()
    }

    /// One move in each series that is still rising.
    fn moves(&mut self) -> Vec<usize> {
        let mut by_series = vec![Vec::new(); self.ascents.len()];
        for &cell in self.standings.screened.keys().filter(|_| !self.has_ascended) {
            by_series[self.standings.lattice.series_of(cell)].push(cell);
        }
        let series = self.ascents.iter_mut().zip(by_series);
        let cells = Vec::from_iter(
            series.flat_map(|(ascent, tried)| ascent.next_move(&tried, &self.standings)),
        );
        self.has_ascended = cells.is_empty();
        cells
    }

    /// One fit at a C above the list can cost more than the whole grid, so that takes a clear gain.
    fn around_the_best(&self) -> Vec<usize> {
        let (standings, Some(best)) = (&self.standings, self.standings.best()) else {
            return Vec::new();
        };
        let is_worth = |&cell: &usize| {
            !standings.lattice.raises_c_past_list(best, cell) || standings.gains_from_c(best)
        };
        standings.untried_neighbours(best, Step::Short).filter(is_worth).collect()
    }

    /// If no cell stands out, the next γ above the start. A narrower kernel may see what the others cannot.
    fn beyond_a_plateau(&self) -> Vec<usize> {
        let next = |ascent: &Ascent| {
            successors(Some(ascent.starts[0]), |&cell| self.standings.lattice.next_gamma(cell))
                .find(|&cell| self.standings.is_untried(cell))
        };
        if self.standings.is_flat() {
            self.ascents.iter().filter_map(next).collect()
        } else {
            Vec::new()
        }
    }

    /// The next cells to fill the grid with: those nearest to the top of their series, and then the quickest.
    fn nearest_incomplete(&self) -> Vec<usize> {
        let Some(budget) = self.budget.as_ref().filter(|_| self.fills_grid) else {
            return Vec::new();
        };
        let Standings { lattice, complete, .. } = &self.standings;
        let distance = |cell| match self.ascents[lattice.series_of(cell)].top {
            (_, FAILED) => usize::MAX,
            (top, _) => lattice.distance(cell, top),
        };
        let mut cells = Vec::from_iter(0..lattice.axes.cells());
        cells.retain(|cell| !complete.contains_key(cell));
        cells.sort_by_cached_key(|&cell| (distance(cell), lattice.capacity(cell)));
        cells.truncate(budget.cells_for_next_round());
        cells
    }
}
