//! Every machine's decision value, `f(x) = Σ uᵢ K(xᵢ, x) + b`.
//!
//! Among k one-vs-one classes, a support vector is in only k − 1 of the k(k − 1)/2 machines. So the vectors are grouped by
//! class, each group is multiplied by the coefficients of its own machines, and a machine adds up the shares of its two classes.

use std::collections::{BTreeMap, BTreeSet};

use widemargin_core::Csr;

use super::features::Rows;
use super::graph::Tensor;
use super::kernel::KernelPlan;
use super::statistics::used_columns;
use crate::parts::Trained;
use crate::types::Sides;
use crate::{Error, Machine, tuning};

/// A column for each machine. `zeros` is a column, whose NaNs pass into their rows.
pub(super) fn decision_values<'g>(
    x: Rows<'g>,
    zeros: Tensor<'g>,
    trained: &Trained,
    sides: &[Sides],
    kernel: Option<&KernelPlan<'_>>,
) -> Result<Tensor<'g>, Error> {
    if trained.fits.is_empty() {
        return Ok(zeros);
    }
    let biases = zeros + zeros.graph.vector(trained.fits.iter().map(|fit| fit.bias));
    let sums = match kernel {
        Some(kernel) => kernel_sums(x, zeros, &Group::all(trained, sides), kernel)?,
        None => linear_sums(x, trained)?,
    };
    Ok(sums + biases)
}

fn linear_sums<'g>(x: Rows<'g>, trained: &Trained) -> Result<Tensor<'g>, Error> {
    let (graph, machines) = (x.all.graph, trained.fits.len());
    let of_machine = |index| Machine { trained, index }.sparse_weights().unwrap_or_default();
    let weights = Csr::from_rows((0..machines).map(of_machine));
    let weights = weights.view(x.width);
    let columns = used_columns(graph, weights)?;
    let entry = |k: usize, machine: usize| weights.row(machine).get(columns[k]);
    Ok(x.columns(&columns).matmul(graph.matrix([columns.len(), machines], entry)))
}

fn kernel_sums<'g>(
    x: Rows<'g>,
    zeros: Tensor<'g>,
    groups: &[Group],
    kernel: &KernelPlan<'_>,
) -> Result<Tensor<'g>, Error> {
    let graph = zeros.graph;
    let size = |group: &Group| group.terms.len() as u64 * group.machines.len() as u64;
    graph.require_room(groups.iter().map(size).sum())?;
    let kernel_values = kernel.for_rows(x);
    let share = |group: &Group| {
        let of_tile = |tile: &[usize]| {
            let entry =
                |vector: usize, k: usize| group.coefficient(tile[vector], group.machines[k]);
            kernel_values(tile).matmul(graph.matrix([tile.len(), group.machines.len()], entry))
        };
        let vectors = Vec::from_iter(group.terms.keys().copied());
        let tiles = vectors.chunks(tuning::ONNX_TILE_VECTORS).map(of_tile);
        let nothing = || zeros + graph.vector(group.machines.iter().map(|_| 0.0));
        tiles.reduce(|sum, tile| sum + tile).unwrap_or_else(nothing)
    };
    let shares = Tensor::concat(1, &Vec::from_iter(groups.iter().map(share)));
    if groups.len() == 1 {
        return Ok(shares);
    }
    // Each machine has two columns among the shares, which sorting brings together.
    let mut columns = Vec::from_iter(groups.iter().flat_map(|group| &group.machines).zip(0..));
    columns.sort_unstable();
    let side = |first| shares.select(1, columns.iter().skip(first).step_by(2).map(|&(_, k)| k));
    Ok(side(0) + side(1))
}

/// Support vectors that have their coefficients in the same machines.
#[derive(Clone, Default)]
struct Group {
    machines: Vec<usize>,
    /// Each vector's `(machine, coefficient)` terms, by increasing machine.
    terms: BTreeMap<usize, Vec<(usize, f64)>>,
}

impl Group {
    /// A group for each class of several one-vs-one machines, and otherwise a single group.
    fn all(trained: &Trained, sides: &[Sides]) -> Vec<Self> {
        let pairs: Option<Vec<_>> =
            sides.iter().map(|it| Some([it.negative?, it.positive])).collect();
        let pairs = pairs.filter(|pairs| pairs.len() > 1);
        let pairs = pairs.unwrap_or_else(|| vec![[0, 0]; trained.fits.len()]);
        let mut groups = vec![Self::default(); pairs.last().map_or(1, |&[_, last]| last + 1)];
        for (machine, pair) in pairs.into_iter().enumerate() {
            BTreeSet::from(pair).into_iter().for_each(|class| groups[class].machines.push(machine));
            for (vector, u) in trained.support.by_machine.row(machine).filter(|&(_, u)| u != 0.0) {
                groups[pair[usize::from(u > 0.0)]]
                    .terms
                    .entry(vector)
                    .or_default()
                    .push((machine, u));
            }
        }
        groups
    }

    fn coefficient(&self, vector: usize, machine: usize) -> f64 {
        let terms = &self.terms[&vector];
        terms.binary_search_by_key(&machine, |&(it, _)| it).map_or(0.0, |k| terms[k].1)
    }
}
