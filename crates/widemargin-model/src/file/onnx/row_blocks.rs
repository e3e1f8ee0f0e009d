//! Runs a computation on a few rows at a time, so that a large batch needs little more memory than a small one.

use super::graph::Tensor;
use super::proto::{Attribute, Dimension};
use crate::Error;

/// The matrices that `compute` gives for the rows of `x`, from a `Scan` over blocks of at most `max_rows` rows.
pub(super) fn in_row_blocks<'g>(
    x: Tensor<'g>,
    max_rows: usize,
    compute: impl FnOnce(Tensor<'g>) -> Result<Vec<Tensor<'g>>, Error>,
) -> Result<Vec<Tensor<'g>>, Error> {
    let graph = x.graph;
    let [zero, one] = [0, 1].map(|value| graph.integers([value]));
    // A `Scan` needs equal blocks, and at least one row. The fewest blocks, of the least size, need little padding.
    let rows = x.map("Shape").select(0, [0]);
    let last_row = graph.apply("Max", &[rows, one], &[]) - one;
    let blocks = last_row / graph.integers([max_rows as i64]) + one;
    let block_rows = last_row / blocks + one;
    let padding = Tensor::concat(0, &[zero, zero, blocks * block_rows - rows, zero]);
    let shape = Tensor::concat(0, &[blocks, block_rows, graph.integers([-1])]);
    let stacked = graph.apply("Pad", &[x, padding], &[]).reshape(shape);

    let any_matrix = || vec![Dimension::default(), Dimension::default()];
    let (body, results) = graph.subgraph("block", || {
        let block = graph.numbered("block");
        graph.declare_input(block, graph.real_type(), any_matrix());
        compute(block).inspect(|results| {
            results.iter().for_each(|&it| graph.declare_output(it, graph.real_type(), any_matrix()))
        })
    });
    let scanned = Vec::from_iter(results?.iter().map(|_| graph.numbered("Scan")));
    let attributes = vec![Attribute::graph("body", body), Attribute::integer("num_scan_inputs", 1)];
    graph.add_node(["", "Scan"], &[stacked], &scanned, attributes);
    let unstack = |all| graph.apply("Flatten", &[all], &[("axis", 2)]).slice(0, zero..rows);
    Ok(scanned.into_iter().map(unstack).collect())
}
