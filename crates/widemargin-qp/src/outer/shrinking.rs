//! Shrinking: variables that have settled on a bound stop receiving gradient updates.

use widemargin_core::lanes::Real;

use widemargin_core::Monitor;

use crate::columns::source::Columns;
use crate::error::Halt;
use crate::problem::iterate::{Extremes, Iterate};
use crate::verify::recheck::{Drift, Path};

/// Shrinking repacks the matrix's rows, so it waits until this share of them can go.
const WORTHWHILE: f64 = 0.3;
/// Fewer variables than this fill one panel, and cost no less by leaving.
const FEW: usize = 64;

pub(crate) struct ActiveSet {
    size: usize,
    members: Vec<usize>,
    dropped: Vec<Dropped>,
}

/// Variables that left together.
struct Dropped {
    variables: Vec<usize>,
    /// The values at that moment of those that stayed: no others can move.
    snapshot: Vec<(usize, f64)>,
    path: Path,
}

impl ActiveSet {
    pub(crate) fn all(size: usize) -> Self {
        Self { size, members: (0..size).collect(), dropped: Vec::new() }
    }

    pub(crate) fn members(&self) -> &[usize] {
        &self.members
    }

    pub(crate) fn is_shrunk(&self) -> bool {
        !self.dropped.is_empty()
    }

    /// Drops the variables that are in no violating pair, if there are enough of them.
    pub(crate) fn shrink(
        &mut self,
        iterate: &Iterate<'_>,
        extremes: &[Extremes],
        path: Path,
    ) -> bool {
        let settled = self.members.iter().filter(|&&i| has_settled(iterate, extremes, i)).count();
        if self.members.len() <= FEW || (settled as f64) < WORTHWHILE * self.members.len() as f64 {
            return false;
        }
        let variables =
            self.members.extract_if(.., |i| has_settled(iterate, extremes, *i)).collect();
        let snapshot = self.members.iter().map(|&i| (i, iterate.x()[i])).collect();
        self.dropped.push(Dropped { variables, snapshot, path });
        true
    }

    /// Brings every variable back, with one product for each batch that left.
    pub(crate) fn restore<T: Real>(
        &mut self,
        iterate: &mut Iterate<'_>,
        columns: &mut Columns<'_, T>,
        drift: &mut Drift,
        monitor: &Monitor<'_>,
    ) -> Result<(), Halt> {
        columns.forget_active_rows();
        for Dropped { variables, snapshot, path } in self.dropped.drain(..) {
            let (moved, changes) = iterate.changes_since(snapshot);
            let missed = columns.product(&variables, &moved, &changes, monitor)?;
            variables.iter().zip(missed).for_each(|(&i, change)| iterate.product[i] += change);
            drift.shortcut(&variables, path, &moved, &changes);
        }
        *self = Self::all(self.size);
        Ok(())
    }
}

#[inline(always)]
fn has_settled(iterate: &Iterate<'_>, extremes: &[Extremes], i: usize) -> bool {
    let (group, freedom) = (extremes[iterate.problem.group[i]], iterate.freedom(i));
    let (rising, falling) = freedom.candidates(iterate.gradient(i));
    (rising > group.falling) & (falling < group.rising) & !freedom.is_free()
}
