//! A run of Newton steps within a block: which variables join the [face](super::free_set), and for how long.

use widemargin_core::lanes::Real;

use super::free_set::{Face, Member};
use super::state::{Block, Outcome, Pair};
use crate::block::simd as passes;

/// Newton steps may take this many times as long as the pairwise steps did.
const LEVERAGE: f64 = 4.0;
/// The most nanoseconds, roughly, for one run of them.
const LONGEST: f64 = 5e7;

impl<T: Real> Block<'_, T> {
    /// Goes on until no variable violates by more than `goal`, or its time or its steps are up.
    pub(super) fn newton_steps(&mut self, goal: f64, allowed: u64, outcome: &mut Outcome) {
        let free: Vec<Member> = self
            .positions()
            .filter(|member| self.variables[member.position].freedom().is_free())
            .collect();
        free.iter().for_each(|member| self.columns.fetch(Some(member.position)));
        let budget = (LEVERAGE * self.credit).min(LONGEST);
        self.credit = self.credit.min(budget / LEVERAGE);
        let Some(mut face) =
            Face::new(self.level, free, self.segments.len(), |k| self.columns.get(Some(k)))
        else {
            self.credit -= budget;
            return;
        };
        loop {
            let (moves, gain) =
                face.minimise(&self.variables, |k| self.descent[k].to_f64() * self.unit, budget);
            face.cost += ((8 + moves.len()) * self.members.len()) as f64 / 8.0;
            self.apply(&moves);
            outcome.gain += gain;
            outcome.newton_steps += 1;
            let Some(entrants) = self.entrants(&face, goal) else { break };
            if outcome.steps >= allowed
                || face.cost >= budget
                || gain == 0.0 && face.members().len() > self.segments.len()
            {
                break;
            }
            for member in entrants {
                self.columns.fetch(Some(member.position));
                face.admit(member, self.columns.get(Some(member.position)));
            }
            outcome.steps += 1;
        }
        self.credit -= face.cost / LEVERAGE;
        self.update(Pair { up: None, down: None }, 0.0);
    }

    fn positions(&self) -> impl Iterator<Item = Member> {
        self.segments.iter().enumerate().flat_map(|(s, segment)| {
            segment
                .range
                .clone()
                .map(move |position| Member { position, group: segment.has_sum.then_some(s) })
        })
    }

    /// The worst violators outside the face, or `None` if no variable violates by more than half of `goal`.
    fn entrants(&self, face: &Face, goal: f64) -> Option<Vec<Member>> {
        let descent = |member: &Member| self.descent[member.position].to_f64();
        let (sums, counts) = (
            face.group_sums(face.members().iter().map(descent)),
            face.group_sums(std::iter::repeat(1.0)),
        );
        let mut is_inside = vec![false; self.members.len()];
        face.members().iter().for_each(|member| is_inside[member.position] = true);
        let (mut violators, mut is_optimal) = (Vec::new(), true);
        for member in self.positions() {
            let k = member.position;
            let excess =
                descent(&member) - member.group.map_or(0.0, |group| sums[group] / counts[group]);
            let violation = (excess + self.rise_barrier[k].to_f64())
                .max(self.fall_barrier[k].to_f64() - excess);
            // A group with no free variable has no multiplier yet, and is left to pairwise steps.
            if violation > goal / 2.0 {
                is_optimal = false;
                violators.extend((!is_inside[k]).then_some((violation, member)));
            }
        }
        let most = 2 + face.members().len() / 8;
        if violators.len() > most {
            violators.select_nth_unstable_by(most, |a, b| b.0.total_cmp(&a.0));
        }
        (!is_optimal).then(|| violators.into_iter().take(most).map(|(_, member)| member).collect())
    }

    /// Puts variables in new places, and brings the descent up to date.
    fn apply(&mut self, moves: &[(usize, f64)]) {
        let changes: Vec<_> =
            moves.iter().map(|&(k, x)| (k, self.in_units(x - self.variables[k].x))).collect();
        moves.iter().for_each(|&(k, x)| self.set(k, x));
        let terms: Vec<_> =
            changes.into_iter().map(|(k, change)| (self.columns.get(Some(k)), change)).collect();
        passes::subtract_columns(self.level, &mut self.descent, &terms);
    }
}
