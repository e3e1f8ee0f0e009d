//! The scores that a climb has seen, and what they say about the cells.

use std::collections::BTreeMap;

use super::lattice::{Lattice, Step};

/// The merit of a cell without a score.
pub(super) const FAILED: f64 = f64::NEG_INFINITY;
/// Cells that differ by noise alone screen within about this many standard errors of each other.
const NOISE: f64 = 4.0;
/// If more cells than this tie for the lead, they are likely all to predict one class.
const MAX_CHANCE_TIES: usize = 4;

#[derive(Clone, Debug)]
pub(super) struct Standings {
    pub(super) lattice: Lattice,
    screening_folds: usize,
    /// Each cell's *merit*, which is higher where its score is better.
    pub(super) screened: BTreeMap<usize, f64>,
    pub(super) complete: BTreeMap<usize, f64>,
    /// The standard deviation of each cell's scores over the screening folds, and over all.
    pub(super) screened_spreads: BTreeMap<usize, f64>,
    pub(super) spreads: BTreeMap<usize, f64>,
}

impl Standings {
    pub(super) fn new(lattice: Lattice, screening_folds: usize) -> Self {
        let [screened, complete, screened_spreads, spreads] = Default::default();
        Self { lattice, screening_folds, screened, complete, screened_spreads, spreads }
    }

    pub(super) fn is_untried(&self, cell: usize) -> bool {
        !self.screened.contains_key(&cell) && !self.complete.contains_key(&cell)
    }

    pub(super) fn untried_neighbours(
        &self,
        cell: usize,
        step: Step,
    ) -> impl Iterator<Item = usize> {
        self.lattice.neighbours(cell, step).filter(|&cell| self.is_untried(cell))
    }

    /// The best complete cell.
    pub(super) fn best(&self) -> Option<usize> {
        self.ranked(&self.complete).next()
    }

    /// The incomplete ones among this many cells that screened best and have not failed since.
    pub(super) fn leaders(&self, count: usize) -> Vec<usize> {
        let mut cells = Vec::from_iter(self.ranked(&self.screened));
        cells.retain(|&cell| match self.complete.get(&cell) {
            Some(&merit) => merit > FAILED,
            None => !self.repeats_lower_c(cell),
        });
        // A tie does not displace a complete cell, or all of a plateau would be completed.
        cells.sort_by_key(|cell| !self.complete.contains_key(cell));
        cells.sort_by(|a, b| self.screened[b].total_cmp(&self.screened[a]));
        // Cells of one kernel are alike, so the last place goes to another kernel if none has yet.
        let other = cells.iter().position(|&cell| !self.lattice.share_kernel(cell, cells[0]));
        if let Some(other) = other.filter(|&place| place >= count && count > 1) {
            cells.swap(count - 1, other);
        }
        cells.into_iter().take(count).filter(|cell| !self.complete.contains_key(cell)).collect()
    }

    /// Once the rows are separated, a larger C changes nothing. Models that predict one class also
    /// repeat their score, but they do so at every lower C.
    pub(super) fn is_saturated(&self, cell: usize) -> bool {
        let mut lower = self.lattice.at_lower_c(cell).filter_map(|it| self.screened.get(&it));
        self.repeats_lower_c(cell) && lower.any(|&merit| merit != self.screened[&cell])
    }

    /// Whether no cell stands out.
    pub(super) fn is_flat(&self) -> bool {
        let unsaturated = self.ranked(&self.screened).filter(|&cell| !self.is_saturated(cell));
        let merits = Vec::from_iter(unsaturated.map(|cell| self.screened[&cell]));
        let [first, .., last] = merits[..] else { return false };
        merits.get(MAX_CHANCE_TIES) == Some(&first)
            || first - last <= NOISE * self.screening_error()
    }

    /// Whether it screened a standard error ahead of every cell with a lower C.
    pub(super) fn gains_from_c(&self, cell: usize) -> bool {
        let c = |cell| self.lattice.capacity(cell)[0];
        let least = self.screened.get(&cell).unwrap_or(&FAILED) - self.screening_error();
        self.screened.iter().all(|(&other, &merit)| c(other) >= c(cell) || merit < least)
    }

    /// The standard error of a screening. A few folds can agree by chance, so it takes the larger
    /// spread of the two best cells.
    fn screening_error(&self) -> f64 {
        let spreads = self.ranked(&self.complete).take(2).map(|cell| self.spreads[&cell]);
        spreads.fold(0.0, f64::max) / (self.screening_folds as f64).sqrt()
    }

    /// Whether it screened just as the next lower C did, and so most likely has the same model.
    /// Means of a few folds often tie by chance, so the spreads must agree too.
    fn repeats_lower_c(&self, cell: usize) -> bool {
        let below = self.lattice.at_lower_c(cell).next();
        let below = below.filter(|it| self.complete.get(it) != Some(&FAILED));
        let screening = |cell| self.screened.get(&cell).zip(self.screened_spreads.get(&cell));
        below.and_then(screening) == screening(cell)
    }

    /// The cells that have a score, from the best down. Of equal ones the simplest comes first.
    fn ranked(&self, merits: &BTreeMap<usize, f64>) -> impl Iterator<Item = usize> + use<> {
        let mut cells = Vec::from_iter(merits.keys().copied().filter(|cell| merits[cell] > FAILED));
        cells.sort_by_cached_key(|&cell| self.lattice.capacity(cell));
        cells.sort_by(|a, b| merits[b].total_cmp(&merits[a]));
        cells.into_iter()
    }
}
