//! The quick search: proposes rounds of fits and records their scores, but fits nothing itself.
//!
//! Nearly all of a grid's time goes to cells that are far from the best, so this climbs instead. To
//! *screen* a cell is to score it on a few folds, and to *complete* it is to give it the others too.
//!
//! 1. In each [series](super::lattice), screen three values of γ. Then screen the neighbours of the
//!    best cell that has untried ones, again and again, until that stops finding a better cell.
//! 2. Complete the few leaders.
//! 3. Screen the nearest neighbours of the best complete cell, and complete any that joins the leaders.
//! 4. If no cell stands out, as when all only guess, screen ever larger γ.
//!
//! Each round follows from the scores alone, and so repeats exactly. With a time limit, a leader is
//! completed sooner, and a search that is not quick goes on to fill the grid.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;
use std::time::Duration;

use widemargin_kernel::Kernel;

use super::grid::{Axes, GridPoint};
use super::lattice::{Lattice, Step};
use super::start::Start;
use super::time_budget::TimeBudget;

/// On a plateau, such as that of models which predict one class, a climb goes on for this many moves
/// that find nothing better. They span the usual values of C.
const MAX_PLATEAU_MOVES: usize = 8;
/// Cells that differ by noise alone screen within about this many standard errors of each other.
const NOISE: f64 = 4.0;
/// If more cells than this tie for the lead, they are likely all to predict one class.
const MAX_CHANCE_TIES: usize = 4;
/// The merit of a cell without a score.
const FAILED: f64 = f64::NEG_INFINITY;
/// The greatest merit under any metric that can reach it.
const PERFECT: f64 = 1.0;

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
    /// The best cell by its screening, and its merit.
    top: (usize, f64),
    /// The moves since then from cells that tie with it, and from any other.
    plateau_moves: usize,
    idle_moves: usize,
}

impl Ascent {
    fn is_on_plateau(&self, (cell, merit): (usize, f64)) -> bool {
        cell != self.top.0 && merit == self.top.1
    }
}

#[derive(Clone, Debug)]
pub struct Climb {
    lattice: Lattice,
    /// The folds that screen a cell, and the others.
    folds: [Vec<usize>; 2],
    ascents: Vec<Ascent>,
    max_idle_moves: usize,
    finalists: usize,
    has_climbed: bool,
    /// Each cell's *merit*, which is higher where its score is better.
    screened: BTreeMap<usize, f64>,
    complete: BTreeMap<usize, f64>,
    /// The standard deviation of each complete cell's scores.
    spreads: BTreeMap<usize, f64>,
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
            top: (0, FAILED),
            plateau_moves: 0,
            idle_moves: 0,
        };
        Self {
            ascents: (0..lattice.series()).map(ascent).collect(),
            lattice,
            folds: start.folds,
            max_idle_moves: start.max_idle_moves,
            finalists: start.finalists,
            has_climbed: false,
            screened: BTreeMap::new(),
            complete: BTreeMap::new(),
            spreads: BTreeMap::new(),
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
    /// `spread` is the standard deviation over those folds.
    pub fn record(&mut self, cell: usize, merit: Option<f64>, spread: f64) {
        let (purpose, merit) = (self.pending.0, merit.filter(|it| !it.is_nan()).unwrap_or(FAILED));
        self.pending.1.remove(&cell);
        if purpose != Purpose::Screen || self.folds[1].is_empty() || merit == FAILED {
            self.complete.insert(cell, merit);
            self.spreads.insert(cell, spread);
        }
        if purpose == Purpose::Screen {
            self.screened.insert(cell, merit);
            let ascent = &mut self.ascents[self.lattice.series_of(cell)];
            if merit > ascent.top.1 {
                (ascent.top, ascent.plateau_moves, ascent.idle_moves) = ((cell, merit), 0, 0);
            }
        }
    }

    /// Whether time ended it, before it had done all that it meant to.
    pub fn is_cut_short(&self) -> bool {
        !self.pending.1.is_empty()
    }

    fn next_cells(&mut self) -> Option<(Purpose, Vec<usize>)> {
        let some = |purpose, cells: Vec<usize>| (!cells.is_empty()).then_some((purpose, cells));
        if self.complete.values().any(|&merit| merit == PERFECT) {
            return some(Purpose::Fill, self.nearest_incomplete());
        }
        (some(Purpose::Complete, self.urgent_leader()))
            .or_else(|| some(Purpose::Screen, self.starts()))
            .or_else(|| some(Purpose::Screen, self.moves()))
            .or_else(|| some(Purpose::Complete, self.leaders(self.finalists)))
            .or_else(|| some(Purpose::Screen, self.around_the_best()))
            .or_else(|| some(Purpose::Screen, self.beyond_a_plateau()))
            .or_else(|| some(Purpose::Fill, self.nearest_incomplete()))
    }

    /// With a time limit, there must soon be a cell that can win, and near the end it must be the
    /// leader. And a first leader that looks perfect may end the search at once.
    fn urgent_leader(&self) -> Vec<usize> {
        let is_urgent = match self.best() {
            None => self.budget.is_some() || self.screened.values().any(|&merit| merit == PERFECT),
            Some(_) => self.budget.as_ref().is_some_and(TimeBudget::is_short),
        };
        if is_urgent { self.leaders(1) } else { Vec::new() }
    }

    fn starts(&self) -> Vec<usize> {
        let most = if self.budget.is_some() && self.screened.is_empty() { 1 } else { usize::MAX };
        let starts = self.ascents.iter().flat_map(|ascent| &ascent.starts).copied();
        starts.filter(|cell| !self.screened.contains_key(cell)).take(most).collect()
    }

    /// One move in each series that is still rising.
    fn moves(&mut self) -> Vec<usize> {
        let mut by_series = vec![Vec::new(); self.ascents.len()];
        for (&cell, &merit) in &self.screened {
            if !self.has_climbed && !self.is_saturated(cell) {
                by_series[self.lattice.series_of(cell)].push((cell, merit));
            }
        }
        let mut cells = Vec::new();
        for (series, tried) in by_series.into_iter().enumerate() {
            let Some(from) = self.next_move(&self.ascents[series], tried) else { continue };
            cells.extend(self.untried_neighbours(from.0, Step::Long));
            let ascent = &mut self.ascents[series];
            if ascent.is_on_plateau(from) {
                ascent.plateau_moves += 1;
            } else {
                ascent.idle_moves += 1;
            }
        }
        self.has_climbed = cells.is_empty();
        cells
    }

    /// The cell whose neighbours come next, out of those that a series has `tried`.
    fn next_move(&self, ascent: &Ascent, mut tried: Vec<(usize, f64)>) -> Option<(usize, f64)> {
        tried.retain(|&from| match ascent.top.1 {
            FAILED => true,
            _ if ascent.is_on_plateau(from) => ascent.plateau_moves < MAX_PLATEAU_MOVES,
            _ => ascent.idle_moves < self.max_idle_moves,
        });
        tried.retain(|&(cell, _)| self.untried_neighbours(cell, Step::Long).next().is_some());
        // A plateau is left towards a closer fit, and failures towards a quicker one.
        let key = |&(cell, merit): &(usize, f64)| {
            self.lattice.capacity(cell).map(|k| if merit == FAILED { -k } else { k })
        };
        tried.into_iter().max_by(|a, b| a.1.total_cmp(&b.1).then(key(a).cmp(&key(b))))
    }

    /// The incomplete ones among this many cells that screened best and have not failed since.
    fn leaders(&self, count: usize) -> Vec<usize> {
        let mut standing = Vec::from_iter(self.ranked(&self.screened));
        standing.retain(|&cell| match self.complete.get(&cell) {
            Some(&merit) => merit > FAILED,
            None => !self.repeats_lower_c(cell),
        });
        // A tie does not displace a complete cell, or all of a plateau would be completed.
        standing.sort_by_key(|cell| !self.complete.contains_key(cell));
        standing.sort_by(|a, b| self.screened[b].total_cmp(&self.screened[a]));
        // Cells of one kernel are alike, so the last place goes to another kernel if none has yet.
        let differs = |&cell: &usize| !self.lattice.share_kernel(cell, standing[0]);
        if let Some(other) = standing.iter().position(differs).filter(|&k| k >= count && count > 1)
        {
            standing.swap(count - 1, other);
        }
        standing.into_iter().take(count).filter(|cell| !self.complete.contains_key(cell)).collect()
    }

    fn around_the_best(&self) -> Vec<usize> {
        self.best()
            .into_iter()
            .flat_map(|best| self.untried_neighbours(best, Step::Short))
            .collect()
    }

    /// If no cell stands out, the next γ above the start. A narrower kernel may see what the others cannot.
    fn beyond_a_plateau(&self) -> Vec<usize> {
        let unsaturated = self.ranked(&self.screened).filter(|&cell| !self.is_saturated(cell));
        let merits = Vec::from_iter(unsaturated.map(|cell| self.screened[&cell]));
        let [first, .., last] = merits[..] else { return Vec::new() };
        if merits.get(MAX_CHANCE_TIES) != Some(&first)
            && first - last > NOISE * self.screening_error()
        {
            return Vec::new();
        }
        let next = |ascent: &Ascent| {
            successors(Some(ascent.starts[0]), |&cell| self.lattice.next_gamma(cell))
                .find(|&cell| self.is_untried(cell))
        };
        self.ascents.iter().filter_map(next).collect()
    }

    /// The standard error of a screening. A few folds can agree by chance, so it takes the larger
    /// spread of the two best cells.
    fn screening_error(&self) -> f64 {
        let spreads = self.ranked(&self.complete).take(2).map(|cell| self.spreads[&cell]);
        spreads.fold(0.0, f64::max) / (self.folds[0].len() as f64).sqrt()
    }

    /// The next cells to fill the grid with: those nearest to the top of their series, and then the quickest.
    fn nearest_incomplete(&self) -> Vec<usize> {
        let Some(budget) = self.budget.as_ref().filter(|_| self.fills_grid) else {
            return Vec::new();
        };
        let distance = |cell| match self.ascents[self.lattice.series_of(cell)].top {
            (_, FAILED) => usize::MAX,
            (top, _) => self.lattice.distance(cell, top),
        };
        let mut cells = Vec::from_iter(0..self.lattice.axes.cells());
        cells.retain(|cell| !self.complete.contains_key(cell));
        cells.sort_by_cached_key(|&cell| (distance(cell), self.lattice.capacity(cell)));
        cells.truncate(budget.cells_for_next_round());
        cells
    }

    fn untried_neighbours(&self, cell: usize, step: Step) -> impl Iterator<Item = usize> {
        self.lattice.neighbours(cell, step).filter(|&cell| self.is_untried(cell))
    }

    fn is_untried(&self, cell: usize) -> bool {
        !self.screened.contains_key(&cell) && !self.complete.contains_key(&cell)
    }

    /// Whether it screened just as the next lower C did, and so most likely has the same model.
    fn repeats_lower_c(&self, cell: usize) -> bool {
        let below = self
            .lattice
            .at_lower_c(cell)
            .next()
            .filter(|it| self.complete.get(it) != Some(&FAILED));
        below.and_then(|it| self.screened.get(&it)) == Some(&self.screened[&cell])
    }

    /// Once the rows are separated, a larger C changes nothing. Models that predict one class also
    /// repeat their score, but they do so at every lower C.
    fn is_saturated(&self, cell: usize) -> bool {
        let mut lower = self.lattice.at_lower_c(cell).filter_map(|it| self.screened.get(&it));
        self.repeats_lower_c(cell) && lower.any(|&merit| merit != self.screened[&cell])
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
