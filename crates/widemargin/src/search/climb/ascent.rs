//! The way up within one series: from which cell to move next, and when to stop.

use super::lattice::Step;
use super::standings::{FAILED, Standings};

/// On a plateau, such as that of models which predict one class, an ascent goes on for this many moves
/// that find nothing better. They span the usual values of C.
const MAX_PLATEAU_MOVES: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Ascent {
    pub(super) starts: Vec<usize>,
    /// The best cell by its screening, and its merit.
    pub(super) top: (usize, f64),
    /// The moves since then from cells that tie with it, and from any other.
    plateau_moves: usize,
    idle_moves: usize,
    max_idle_moves: usize,
}

impl Ascent {
    pub(super) fn new(starts: Vec<usize>, max_idle_moves: usize) -> Self {
        Self { starts, top: (0, FAILED), plateau_moves: 0, idle_moves: 0, max_idle_moves }
    }

    pub(super) fn record(&mut self, cell: usize, merit: f64) {
        if merit > self.top.1 {
            (self.top, self.plateau_moves, self.idle_moves) = ((cell, merit), 0, 0);
        }
    }

    /// The untried neighbours of the best of the `tried` cells that has any, or none at the end.
    pub(super) fn next_move(&mut self, tried: &[usize], standings: &Standings) -> Vec<usize> {
        let merit = |cell: usize| standings.screened[&cell];
        let is_on_plateau = |cell| cell != self.top.0 && merit(cell) == self.top.1;
        let may_move = |cell| match self.top.1 {
            FAILED => true,
            _ if is_on_plateau(cell) => self.plateau_moves < MAX_PLATEAU_MOVES,
            _ => self.idle_moves < self.max_idle_moves,
        };
        let neighbours = |cell| {
            let untried = standings.untried_neighbours(cell, Step::Long);
            untried.filter(move |&to| !standings.lattice.raises_c_past_list(cell, to))
        };
        // A plateau is left towards a closer fit, and failures towards a quicker one.
        let key = |cell| {
            standings.lattice.capacity(cell).map(|k| if merit(cell) == FAILED { -k } else { k })
        };
        let from = (tried.iter().copied())
            .filter(|&cell| may_move(cell) && !standings.is_saturated(cell))
            .filter(|&cell| neighbours(cell).next().is_some())
            .max_by(|&a, &b| merit(a).total_cmp(&merit(b)).then(key(a).cmp(&key(b))));
        let Some(from) = from else { return Vec::new() };
        if is_on_plateau(from) {
            self.plateau_moves += 1;
        } else {
            self.idle_moves += 1;
        }
        neighbours(from).collect()
    }
}
