//! Newton steps on the free variables, for where pairwise steps zigzag: an active-set method.
//!
//! ```text
//! minimise ½ dᵀHd − (descent)ᵀd     over the free variables' moves d, with Eᵀd = 0
//! ```
//!
//! Each column of `E` marks one group. `H` is their block of `Q`, plus a multiple of `EEᵀ` that changes nothing
//! where the sums hold, plus a ridge of the size of its rounding error. So it is definite, and a step runs along
//! a flat direction until a variable meets its bound. With `H = LLᵀ`, the step is `d = L⁻ᵀw`, where `w` is the
//! part of `L⁻¹(descent)` that is orthogonal to `L⁻¹E`.
//!
//! A variable that meets its bound leaves the factor, and the rest go on. Then the worst violators among those on
//! their bounds join it. Either costs `O(f²)` (Scheinberg 2006).

use faer::Mat;
use widemargin_core::lanes::Real;
use widemargin_core::{SimdLevel, memory};

use super::state::Variable;
use crate::linalg::cholesky::{Factor, dot};

/// The ridges that are tried on an indefinite matrix, as shares of its diagonal.
const RIDGE_GROWTH: f64 = 32.0;
const LARGEST_RIDGE: f64 = 1e-3;

/// Roughly the nanoseconds to factor so many variables.
pub(super) fn cost(free: usize) -> f64 {
    let free = free as f64;
    2000.0 + free * free * (2.0 + free / 60.0)
}

/// A variable of the face: its position in the block, and its segment if that has a sum.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) position: usize,
    pub(super) group: Option<usize>,
}

pub(super) struct Face {
    members: Vec<Member>,
    groups: usize,
    /// It carries `L⁻¹(descent)`, and then `L⁻¹E`.
    factor: Factor,
    coupling: f64,
    /// As a share of the diagonal.
    ridge: f64,
    /// The nanoseconds, roughly, of the work so far.
    pub(super) cost: f64,
}

impl Face {
    /// `column` takes a block position. `None` if the matrix is far from definite, or there is no memory for it.
    pub(super) fn new<'a, T: Real>(
        level: SimdLevel,
        members: Vec<Member>,
        groups: usize,
        column: impl Fn(usize) -> &'a [T],
    ) -> Option<Self> {
        let size = members.len();
        let diagonal =
            members.iter().map(|member| column(member.position)[member.position].to_f64());
        let least = diagonal.clone().filter(|&value| value > 0.0).reduce(f64::min);
        let rounding = T::ROUNDOFF * (size as f64 + 16.0).sqrt();
        let definite =
            least.into_iter().flat_map(|least| [2.0, 64.0].map(|times| (least, times * rounding)));
        // A matrix that is a little indefinite, as a sigmoid near its linear range is, takes a larger ridge. The step then
        // overrates the curvature, and so still leads downhill. The larger coupling outweighs a negative constant in `Q`.
        let outweighing = 2.0 * groups as f64 * diagonal.map(f64::abs).fold(0.0, f64::max);
        let ridges =
            std::iter::successors(Some(64.0 * rounding), |ridge| Some(RIDGE_GROWTH * ridge));
        let indefinite =
            ridges.take_while(|&ridge| ridge <= LARGEST_RIDGE).map(|ridge| (outweighing, ridge));
        let attempt = |(coupling, ridge): (f64, f64)| {
            // Room for the matrix, and for the factor's own copy of a triangle.
            memory::probe(size * size * size_of::<f64>() * 3 / 2).ok()?;
            let mut lower = Mat::zeros(size, size);
            for (j, &member) in members.iter().enumerate() {
                let values = hessian(&members[j..], member, column(member.position), coupling);
                lower.col_as_slice_mut(j)[j..]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(out, value)| *out = value);
                lower[(j, j)] *= 1.0 + ridge;
            }
            Some((Factor::new(level, lower)?, coupling, ridge))
        };
        let (mut factor, coupling, ridge) = definite.chain(indefinite).find_map(attempt)?;
        let marks = |group| {
            factor.forward(
                members.iter().map(|member| f64::from(member.group == Some(group))).collect(),
            )
        };
        factor.carried = [vec![0.0; size]].into_iter().chain((0..groups).map(marks)).collect();
        Some(Self { members, groups, factor, coupling, ridge, cost: cost(size) })
    }

    pub(super) fn members(&self) -> &[Member] {
        &self.members
    }

    pub(super) fn admit<T: Real>(&mut self, member: Member, column: &[T]) {
        let values = hessian(&self.members, member, column, self.coupling).collect();
        let diagonal =
            hessian(&[member], member, column, self.coupling).sum::<f64>().max(self.coupling);
        let entries = [0.0]
            .into_iter()
            .chain((0..self.groups).map(|group| f64::from(member.group == Some(group))));
        self.factor.push(values, diagonal * (1.0 + self.ridge), diagonal * self.ridge, entries);
        self.members.push(member);
        self.charge(1.0);
    }

    fn charge(&mut self, passes: f64) {
        let size = self.members.len() as f64;
        self.cost += passes * (200.0 + size * (10.0 + size / 12.0));
    }

    /// Moves the members to the minimum, as far as their bounds allow. Those that stop on one leave. Returns
    /// where each member has gone, and how much the objective fell.
    pub(super) fn minimise(
        &mut self,
        variables: &[Variable],
        descent: impl Fn(usize) -> f64,
        budget: f64,
    ) -> (Vec<(usize, f64)>, f64) {
        self.factor.carried[0] = self
            .factor
            .forward(self.members.iter().map(|member| descent(member.position)).collect());
        self.charge(1.0);
        let mut current: Vec<Variable> =
            self.members.iter().map(|member| variables[member.position]).collect();
        let (mut moves, mut gain) = (Vec::new(), 0.0);
        while let Some((direction, slope)) = self.direction() {
            let room = |(a, (variable, &rate)): (usize, (&Variable, &f64))| {
                (rate != 0.0).then(|| (variable.room(rate) / rate.abs(), a))
            };
            let rooms = current.iter().zip(&direction).enumerate().filter_map(room);
            let blocker = rooms.filter(|&(room, _)| room < 1.0).min_by(|a, b| a.0.total_cmp(&b.0));
            let step = blocker.map_or(1.0, |(room, _)| room);
            for (variable, rate) in current.iter_mut().zip(direction) {
                variable.x = variable.moved(step * rate, (step * rate).abs());
            }
            self.factor.carried[0].iter_mut().for_each(|w| *w *= 1.0 - step);
            gain += step * slope * (1.0 - step / 2.0);

            let Some((_, leaver)) = blocker.filter(|_| self.cost < budget) else { break };
            moves.push((self.members.remove(leaver).position, current.remove(leaver).x));
            self.factor.remove(leaver);
            self.charge(1.0);
        }
        moves.extend(
            self.members
                .iter()
                .zip(current)
                .map(|(member, variable)| (member.position, variable.x)),
        );
        (moves, gain)
    }

    /// The Newton step, and its slope. It leaves `w` in place of `L⁻¹(descent)`: the two differ by multipliers.
    fn direction(&mut self) -> Option<(Vec<f64>, f64)> {
        let counts = self.group_sums(std::iter::repeat(1.0));
        let (w, marks) = self.factor.carried.split_first_mut()?;
        let mut basis: Vec<Vec<f64>> = Vec::new();
        for (marks, _) in marks.iter().zip(&counts).filter(|(_, count)| **count > 0.0) {
            let mut marks = marks.clone();
            basis.iter().for_each(|earlier| project_out(&mut marks, earlier));
            project_out(w, &marks);
            basis.push(marks);
        }
        let (slope, w) = (dot(w, w), w.clone());
        let mut direction = self.factor.backward(w);
        self.charge(1.0);

        // Rounding must not move a sum.
        let excess = self.group_sums(direction.iter().copied());
        for (rate, member) in direction.iter_mut().zip(&self.members) {
            *rate -= member.group.map_or(0.0, |group| excess[group] / counts[group]);
        }
        (slope > 0.0 && dot(&direction, &direction).is_finite()).then_some((direction, slope))
    }

    /// The sum over each group of the members' values.
    pub(super) fn group_sums(&self, values: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
        let sum = |group| {
            self.members
                .iter()
                .zip(values.clone())
                .filter(|(member, _)| member.group == Some(group))
                .map(|(_, value)| value)
                .sum()
        };
        (0..self.groups).map(sum).collect()
    }
}

/// `H[rows, member]` without the ridge, from the member's column of the block.
fn hessian<T: Real>(
    rows: &[Member],
    member: Member,
    column: &[T],
    coupling: f64,
) -> impl Iterator<Item = f64> {
    let coupling = if member.group.is_some() { coupling } else { 0.0 };
    rows.iter().map(move |row| {
        column[row.position].to_f64() + if row.group == member.group { coupling } else { 0.0 }
    })
}

fn project_out(v: &mut [f64], along: &[f64]) {
    let share = dot(v, along) / dot(along, along);
    v.iter_mut().zip(along).for_each(|(v, along)| *v -= share * along);
}
