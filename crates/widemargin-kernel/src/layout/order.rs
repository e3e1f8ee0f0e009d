//! Orders samples so that neighbours in the order are near each other, as the leaves of a k-d tree are.
//!
//! The tree is grown on a small share of the samples. All of them are then sent down it, which reads each only once.

use rayon::prelude::*;
use widemargin_core::memory::OutOfMemory;

use crate::samples::Samples;
use crate::tuning::{self, LEAF_SAMPLES, MAX_SPLIT_DEPTH, SAMPLES_PER_TREE_SAMPLE};

enum Node {
    /// Its number, which increases from left to right.
    Leaf(usize),
    /// The samples whose `feature` is above `mean` go to the second side.
    Split { feature: usize, mean: f64, sides: Box<[Node; 2]> },
}

pub(super) fn spatial_order(samples: Samples<'_>) -> Result<Vec<usize>, OutOfMemory> {
    let (len, mut random) = (samples.len(), fastrand::Rng::with_seed(0));
    let chosen = (0..len).filter(|_| random.usize(..SAMPLES_PER_TREE_SAMPLE) == 0).collect();
    let root = grow(samples, chosen, 0, MAX_SPLIT_DEPTH);
    let leaves = samples.par_map(|row, dense| {
        dense.clear();
        dense.resize(samples.width(), 0.0);
        row.for_each(|j, x| dense[j] = x);
        let mut node = &root;
        loop {
            match node {
                Node::Leaf(number) => break *number,
                Node::Split { feature, mean, sides } => {
                    node = &sides[usize::from(dense[*feature] > *mean)];
                }
            }
        }
    })?;
    let mut order = Vec::from_iter(leaves.into_iter().zip(0..));
    order.par_sort_unstable();
    Ok(order.into_iter().map(|(_, sample)| sample).collect())
}

/// The tree over a `cell` of samples, with its leaves numbered from `first` on.
fn grow(samples: Samples<'_>, cell: Vec<usize>, first: usize, depth_left: usize) -> Node {
    let may_split = cell.len() * SAMPLES_PER_TREE_SAMPLE > LEAF_SAMPLES && depth_left > 0;
    let Some((feature, mean)) = may_split.then(|| best_split(samples, &cell)).flatten() else {
        return Node::Leaf(first);
    };
    let (above, below): (Vec<usize>, _) =
        cell.into_iter().partition(|&sample| samples.get(sample).get(feature) > mean);
    let middle = first + below.len();
    let sides = rayon::join(
        || grow(samples, below, first, depth_left - 1),
        || grow(samples, above, middle, depth_left - 1),
    );
    Node::Split { feature, mean, sides: Box::new(sides.into()) }
}

/// The feature whose values above and below their mean lie farthest apart, and that mean. It is judged
/// on some of the cell's samples, and is `None` if those are all equal.
///
/// Even sides are preferred, but far less than the variance would prefer them. So a rare category is
/// split off before its few samples are scattered over many cells.
fn best_split(samples: Samples<'_>, cell: &[usize]) -> Option<(usize, f64)> {
    let chosen = cell.iter().step_by(cell.len().div_ceil(tuning::MAX_SAMPLES_PER_SPLIT));
    let count = chosen.len();
    let mut by_feature = vec![0.0; samples.width() * count];
    for (k, &sample) in chosen.enumerate() {
        samples.get(sample).for_each(|j, x| by_feature[j * count + k] = x);
    }
    let varying = by_feature.chunks(count).enumerate().filter(|(_, x)| x[1..] != x[..count - 1]);
    let splits = varying.filter_map(|(feature, values)| {
        let mean = values.iter().sum::<f64>() / count as f64;
        let share = values.iter().filter(|&&x| x > mean).count() as f64 / count as f64;
        let excess = values.iter().map(|x| (x - mean).max(0.0)).sum::<f64>() / count as f64;
        let evenness = share * (1.0 - share);
        let distance = excess / evenness;
        (evenness > 0.0).then(|| (distance * distance * evenness.sqrt().sqrt(), feature, mean))
    });
    splits.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, feature, mean)| (feature, mean))
}
