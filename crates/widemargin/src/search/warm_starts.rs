//! Carries solutions from one round of a climb to the next, so that a [path](super::c_path) need not start cold.
//!
//! A path starts from the same kernel's solution at the nearest C below, on the same fold if possible. That
//! takes a third to a half of the time of a cold start. Another γ's solution saves nothing.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// Each non-zero variable of a solution, as its number among those of all rows, and its value. They are in order.
pub(super) type Variables = Vec<(usize, f64)>;

/// A machine of a fold, in a cell. The machine is known by the classes on its two sides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    pub(super) sides: [Option<usize>; 2],
    pub(super) cell: usize,
    pub(super) fold: usize,
}

#[derive(Default)]
pub(super) struct WarmStarts {
    /// The number of values of C. Cells that differ only in C are in a row.
    path_len: usize,
    /// With the C of each. A round reads only those of earlier rounds, so that threads cannot change what it finds.
    earlier: BTreeMap<Fit, (Variables, f64)>,
    /// It is `None` if this round's are not to be kept.
    current: Option<Mutex<BTreeMap<Fit, (Variables, f64)>>>,
}

impl WarmStarts {
    pub(super) fn new(path_len: usize) -> Self {
        Self { path_len, ..Self::default() }
    }

    /// The coming round's solutions are kept if `most_variables` more fit in this many bytes.
    pub(super) fn begin_round(&mut self, most_variables: usize, budget: usize) {
        let ended =
            self.current.take().map(|it| it.into_inner().unwrap_or_else(PoisonError::into_inner));
        self.earlier.extend(ended.into_iter().flatten());
        let variables: usize = self.earlier.values().map(|(variables, _)| variables.len()).sum();
        let has_room =
            variables.saturating_add(most_variables) < budget / size_of::<(usize, f64)>();
        self.current = has_room.then(Mutex::default);
    }

    pub(super) fn keep(&self, fit: Fit, c: f64, variables: impl FnOnce() -> Variables) {
        let Some(current) = &self.current else { return };
        let mut solution = (variables(), c);
        solution.0.sort_unstable_by_key(|&(number, _)| number);
        solution.0.shrink_to_fit();
        current.lock().unwrap_or_else(PoisonError::into_inner).insert(fit, solution);
    }

    /// The solution to start from, and its C.
    pub(super) fn nearest(&self, fit: Fit) -> Option<&(Variables, f64)> {
        let first = Fit { cell: fit.cell - fit.cell % self.path_len, fold: 0, ..fit };
        let below = self.earlier.range(first..=Fit { fold: usize::MAX, ..fit });
        // Another fold is about as far as one and a half steps of C.
        let distance =
            |other: &Fit| 2 * (fit.cell - other.cell) + 3 * usize::from(other.fold != fit.fold);
        below.min_by_key(|(other, _)| distance(other)).map(|(_, solution)| solution)
    }
}
