//! Collects the scores of a search as its jobs end, and keeps track of the best cell so far.

use std::collections::BTreeMap;

use super::Cell;
use super::grid::CellObserver;
use super::score_fold::{FoldScore, FoldScorer};
use crate::metrics::{ClassCounts, plain_mean};
use crate::train::Plan;

pub(super) struct Scoreboard<'a> {
    /// Those of all cells.
    plans: &'a [Plan<'a>],
    scorer: &'a FoldScorer,
    folds: usize,
    /// For each cell that was tried, its result in each fold that it has had.
    results: BTreeMap<usize, Vec<Option<FoldScore>>>,
    observer: Option<&'a CellObserver>,
    leader: Option<usize>,
}

impl<'a> Scoreboard<'a> {
    pub(super) fn new(
        plans: &'a [Plan<'a>],
        scorer: &'a FoldScorer,
        folds: usize,
        observer: Option<&'a CellObserver>,
    ) -> Self {
        Self { plans, scorer, folds, results: BTreeMap::new(), observer, leader: None }
    }

    /// Takes the results of these cells, by `[fold][cell]`.
    pub(super) fn record(
        &mut self,
        cells: &[usize],
        folds: &[usize],
        results: Vec<Vec<FoldScore>>,
    ) {
        for (&fold, by_cell) in folds.iter().zip(results) {
            for (&cell, result) in cells.iter().zip(by_cell) {
                self.results.entry(cell).or_insert_with(|| vec![None; self.folds])[fold] =
                    Some(result);
            }
        }
        self.update_leader(cells);
    }

    /// Lets these cells challenge the leader, and tells the observer of any change.
    pub(super) fn update_leader(&mut self, cells: &[usize]) {
        let Some(CellObserver(observe)) = self.observer else { return };
        let has_score = |cell: &usize| self.summary(*cell).is_some_and(|it| it.mean.is_some());
        let candidates = self.leader.into_iter().chain(cells.iter().copied()).filter(has_score);
        self.leader = candidates.reduce(|old, new| if self.beats(new, old) { new } else { old });
        let changed = self.leader.filter(|leader| cells.contains(leader));
        changed.and_then(|leader| self.summary(leader)).inspect(|cell| observe(cell));
    }

    /// Folds differ in difficulty, so two cells are compared only on those that both have had.
    fn beats(&self, a: usize, b: usize) -> bool {
        let merit =
            |fold: &Option<FoldScore>| Some(self.scorer.metric.merit(fold.as_ref()?.score?));
        let folds = self.results[&a].iter().zip(&self.results[&b]);
        plain_mean(folds.map(|(a, b)| Some(merit(a)? - merit(b)?))) > Some(0.0)
    }

    pub(super) fn tried(&self) -> Vec<usize> {
        self.results.keys().copied().collect()
    }

    /// A cell's score so far, if it has had all of these folds.
    pub(super) fn summary_after(&self, cell: usize, folds: &[usize]) -> Option<Cell> {
        let results = self.results.get(&cell)?;
        self.summary(cell).filter(|_| folds.iter().all(|&fold| results[fold].is_some()))
    }

    /// Combines a cell's results in the folds that it has had.
    fn summary(&self, cell: usize) -> Option<Cell> {
        let (Plan { settings, objective, .. }, results) =
            (&self.plans[cell], self.results.get(&cell)?);
        let folds = || results.iter().flatten();
        let fatal = folds().find(|fold| fold.is_fatal).and_then(|fold| fold.failure);
        let counts = Vec::from_iter(folds().map(|fold| &fold.counts[..]));
        let pooled = ClassCounts::pooled(&counts, self.scorer.metric, self.scorer.positive);
        let scores = results.iter().map(|fold| fold.as_ref()?.score);
        Some(Cell {
            kernel: settings.kernel.clone(),
            c: objective.c,
            nu: objective.nu,
            epsilon: objective.epsilon,
            failure: fatal.or_else(|| folds().find_map(|fold| fold.failure)),
            mean: pooled.or_else(|| plain_mean(scores.clone())).filter(|_| fatal.is_none()),
            scores: scores.collect(),
            folds: folds().count(),
            kept: Vec::new(),
        })
    }

    /// The cells that were tried, in the order of their numbers.
    pub(super) fn into_cells(self) -> Vec<Cell> {
        let summaries: Vec<Cell> =
            self.results.keys().filter_map(|&cell| self.summary(cell)).collect();
        let with_kept = |(cell, folds): (Cell, Vec<Option<FoldScore>>)| Cell {
            kept: folds.into_iter().map(|fold| fold.unwrap_or_default().kept).collect(),
            ..cell
        };
        summaries.into_iter().zip(self.results.into_values()).map(with_kept).collect()
    }
}
