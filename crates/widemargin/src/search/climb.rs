//! The quick search: proposes rounds of fits and records their scores, but fits nothing itself.
//!
//! Nearly all of a grid's time goes to cells that are far from the best, so this climbs instead. To
//! *screen* a cell is to score it on a few folds, and to *complete* it is to give it the others too.
//!
//! 1. In each [series](super::lattice), screen three values of γ. Then screen the neighbours of the
//!    best cell that has untried ones, again and again, until that stops finding a better cell.
//! 2. Complete the leaders.
//! 3. Screen the neighbours of the best complete cell, and complete any cell that may yet beat it.
//!
//! Each round follows from the scores alone, and so repeats exactly. With a time limit, a leader is
//! completed sooner, and a search that is not quick goes on to fill the grid.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use widemargin_kernel::Kernel;

use super::grid::{Axes, GridPoint};
use super::lattice::{Lattice, Step};
use super::start::Start;
use super::time_budget::TimeBudget;
use crate::metrics::{plain_mean, spread};

/// A climb ends after this many moves in a row find nothing better. The second one crosses a dip
/// that is only noise.
const MAX_IDLE_MOVES: usize = 2;
/// The same on a plateau, such as that of models which predict one class. It spans the usual values of C.
const MAX_PLATEAU_MOVES: usize = 8;
const LEADERS: usize = 4;
/// A cell may beat the best if its screening comes within this many standard deviations of doing so.
const DOUBT: f64 = 3.0;
/// Such cells are completed this many at a time, until there are this many complete cells.
const CONTENDERS_PER_ROUND: usize = 2;
const MAX_COMPLETE: usize = 10;
/// The merit of a cell without a score.
const FAILED: f64 = f64::NEG_INFINITY;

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

/// The climb within one series.
#[derive(Clone, Debug)]
struct Ascent {
    starts: Vec<usize>,
    top: f64,
    idle_moves: usize,
}

#[derive(Clone, Debug)]
pub struct Climb {
    lattice: Lattice,
    /// The folds that screen a cell, and the others.
    folds: [Vec<usize>; 2],
    ascents: Vec<Ascent>,
    has_climbed: bool,
    /// Each cell's *merit*, which is higher where its score is better.
    screened: BTreeMap<usize, f64>,
    complete: BTreeMap<usize, f64>,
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
        let ascent = |series| Ascent {
            starts: lattice.starts(series, start.gamma, start.c),
            top: FAILED,
            idle_moves: 0,
        };
        Self {
            ascents: (0..lattice.series()).map(ascent).collect(),
            lattice,
            folds: start.folds,
            has_climbed: false,
            screened: BTreeMap::new(),
            complete: BTreeMap::new(),
            pending: (Purpose::Screen, BTreeSet::new()),
            budget,
            fills_grid: !is_quick,
        }
    }

    pub fn settings(&self, cell: usize) -> (&Kernel, GridPoint) {
        self.lattice.axes.settings(cell)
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
        let (cells, best) = (Vec::from_iter(self.pending.1.iter().copied()), self.best());
        let time_limit = match &mut self.budget {
            Some(budget) => Some(budget.begin_round(&cells, folds.len(), best)?),
            None => None,
        };
        Some(Round { cells, folds, time_limit })
    }

    /// Takes a cell's score on all the folds that it has had, negated if lower is better, or `None` if it has none.
    pub fn record(&mut self, cell: usize, merit: Option<f64>) {
        let (purpose, merit) = (self.pending.0, merit.filter(|it| !it.is_nan()).unwrap_or(FAILED));
        self.pending.1.remove(&cell);
        if purpose != Purpose::Screen || self.folds[1].is_empty() || merit == FAILED {
            self.complete.insert(cell, merit);
        }
        if purpose == Purpose::Screen {
            self.screened.insert(cell, merit);
            let ascent = &mut self.ascents[self.lattice.series_of(cell)];
            if merit > ascent.top {
                (ascent.top, ascent.idle_moves) = (merit, 0);
            }
        }
    }

    /// Whether time ended it, before it had done all that it meant to.
    pub fn is_cut_short(&self) -> bool {
        !self.pending.1.is_empty()
    }

    fn next_cells(&mut self) -> Option<(Purpose, Vec<usize>)> {
        let some = |purpose, cells: Vec<usize>| (!cells.is_empty()).then_some((purpose, cells));
        (some(Purpose::Complete, self.urgent_leader()))
            .or_else(|| some(Purpose::Screen, self.starts()))
            .or_else(|| some(Purpose::Screen, self.moves()))
            .or_else(|| some(Purpose::Complete, self.leaders(LEADERS)))
            .or_else(|| some(Purpose::Screen, self.around_the_best()))
            .or_else(|| some(Purpose::Complete, self.contenders()))
            .or_else(|| some(Purpose::Fill, self.nearest_incomplete()))
    }

    /// With a time limit, there must soon be a cell that can win, and near the end it must be the leader.
    fn urgent_leader(&self) -> Vec<usize> {
        let is_urgent = |budget: &TimeBudget| self.best().is_none() || budget.is_short();
        if self.budget.as_ref().is_some_and(is_urgent) { self.leaders(1) } else { Vec::new() }
    }

    fn starts(&self) -> Vec<usize> {
        let most = if self.budget.is_some() && self.screened.is_empty() { 1 } else { usize::MAX };
        let starts = self.ascents.iter().flat_map(|ascent| &ascent.starts).copied();
        starts.filter(|cell| !self.screened.contains_key(cell)).take(most).collect()
    }

    /// One move in each series that is still rising.
    fn moves(&mut self) -> Vec<usize> {
        let mut by_series = vec![Vec::new(); self.ascents.len()];
        for (&cell, &merit) in self.screened.iter().filter(|_| !self.has_climbed) {
            by_series[self.lattice.series_of(cell)].push((cell, merit));
        }
        let mut cells = Vec::new();
        for (series, tried) in by_series.into_iter().enumerate() {
            let Some(from) = self.next_move(&self.ascents[series], tried) else { continue };
            self.ascents[series].idle_moves += 1;
            cells.extend(self.untried_neighbours(from, Step::Long));
        }
        self.has_climbed = cells.is_empty();
        cells
    }

    /// The cell whose neighbours come next, out of those that a series has `tried`.
    fn next_move(&self, ascent: &Ascent, mut tried: Vec<(usize, f64)>) -> Option<usize> {
        tried.retain(|&(cell, _)| self.untried_neighbours(cell, Step::Long).next().is_some());
        // A plateau is left towards a closer fit, and failures towards a quicker one.
        let key = |&(cell, merit): &(usize, f64)| {
            self.lattice.capacity(cell).map(|k| if merit == FAILED { -k } else { k })
        };
        let (cell, merit) =
            tried.into_iter().max_by(|a, b| a.1.total_cmp(&b.1).then(key(a).cmp(&key(b))))?;
        let max_idle_moves = match ascent.top {
            FAILED => usize::MAX,
            // Nothing beats a perfect score.
            top if merit == top && top != 1.0 => MAX_PLATEAU_MOVES,
            _ => MAX_IDLE_MOVES,
        };
        (ascent.idle_moves < max_idle_moves).then_some(cell)
    }

    /// The incomplete ones among this many cells that screened best and have not failed since.
    fn leaders(&self, count: usize) -> Vec<usize> {
        let standing =
            self.ranked(&self.screened).filter(|it| self.complete.get(it) != Some(&FAILED));
        standing.take(count).filter(|cell| !self.complete.contains_key(cell)).collect()
    }

    fn around_the_best(&self) -> Vec<usize> {
        self.best()
            .into_iter()
            .flat_map(|best| self.untried_neighbours(best, Step::Short))
            .collect()
    }

    /// The complete cells show by how much the other folds shift a score, and how widely that varies.
    fn contenders(&self) -> Vec<usize> {
        let scored = self.complete.iter().filter(|&(_, &merit)| merit > FAILED);
        let shifts = scored.map(|(cell, merit)| Some(merit - self.screened.get(cell)?));
        let most = MAX_COMPLETE.saturating_sub(shifts.clone().count()).min(CONTENDERS_PER_ROUND);
        let Some((best, shift)) = self.best().zip(plain_mean(shifts.clone())) else {
            return Vec::new();
        };
        let hope = shift + DOUBT * spread(shifts, shift).unwrap_or(0.0);
        let may_win = |cell: &usize| self.screened[cell] + hope > self.complete[&best];
        let incomplete = self.ranked(&self.screened).filter(|it| !self.complete.contains_key(it));
        incomplete.take_while(may_win).take(most).collect()
    }

    /// The next cells to fill the grid with: those nearest to the top of their series, and then the quickest.
    fn nearest_incomplete(&self) -> Vec<usize> {
        let Some(budget) = self.budget.as_ref().filter(|_| self.fills_grid) else {
            return Vec::new();
        };
        let mut tops = vec![None; self.ascents.len()];
        for cell in self.ranked(&self.screened) {
            tops[self.lattice.series_of(cell)].get_or_insert(cell);
        }
        let distance =
            |cell| tops[self.lattice.series_of(cell)].map(|top| self.lattice.distance(cell, top));
        let mut cells = Vec::from_iter(0..self.lattice.axes.cells());
        cells.retain(|cell| !self.complete.contains_key(cell));
        cells.sort_by_cached_key(|&cell| {
            (distance(cell).unwrap_or(usize::MAX), self.lattice.capacity(cell))
        });
        cells.truncate(budget.cells_for_next_round());
        cells
    }

    fn untried_neighbours(&self, cell: usize, step: Step) -> impl Iterator<Item = usize> {
        let is_untried =
            |cell: &usize| !self.screened.contains_key(cell) && !self.complete.contains_key(cell);
        self.lattice.neighbours(cell, step).filter(is_untried)
    }

    fn best(&self) -> Option<usize> {
        self.ranked(&self.complete).next()
    }

    /// The cells that have a score, from the best down. Of equal ones the simplest comes first.
    fn ranked(&self, merits: &BTreeMap<usize, f64>) -> impl Iterator<Item = usize> + use<> {
        let mut cells = Vec::from_iter(merits.keys().copied().filter(|cell| merits[cell] > FAILED));
        cells.sort_by_cached_key(|&cell| self.lattice.capacity(cell));
        cells.sort_by(|a, b| merits[b].total_cmp(&merits[a]));
        cells.into_iter()
    }
}
