//! Orders samples so that neighbours in the order are near each other, as the leaves of a k-d tree are.

use rayon::prelude::*;

use crate::samples::Samples;
use crate::tuning::{self, LEAF_SAMPLES, MAX_SPLIT_DEPTH, MIN_SPLIT_TASK};

pub(super) fn spatial_order(samples: Samples<'_>) -> Vec<usize> {
    let mut order = Vec::from_iter(0..samples.len());
    sort(samples, &mut order, MAX_SPLIT_DEPTH);
    order
}

fn sort(samples: Samples<'_>, cell: &mut [usize], depth_left: usize) {
    if cell.len() <= LEAF_SAMPLES || depth_left == 0 {
        return;
    }
    let Some((feature, mean)) = best_split(samples, cell) else { return };
    let is_below = |&sample: &usize| samples.get(sample).get(feature) <= mean;
    let (below, above): (Vec<usize>, Vec<usize>) = match cell.len() {
        ..MIN_SPLIT_TASK => cell.iter().copied().partition(is_below),
        _ => cell.par_iter().copied().partition(is_below),
    };
    let (left, right) = cell.split_at_mut(below.len());
    left.copy_from_slice(&below);
    right.copy_from_slice(&above);
    drop((below, above));
    rayon::join(|| sort(samples, left, depth_left - 1), || sort(samples, right, depth_left - 1));
}

/// The feature whose values above and below their mean lie farthest apart, and that mean. It is judged
/// on a few of the cell's samples, and is `None` if those are all equal.
///
/// Even sides are preferred, but far less than the variance would prefer them. So a rare category is
/// split off before its few samples are scattered over many cells.
fn best_split(samples: Samples<'_>, cell: &[usize]) -> Option<(usize, f64)> {
    let chosen = cell.iter().step_by(cell.len() / tuning::samples_per_split(cell.len()));
    let count = chosen.len();
    let mut by_feature = vec![0.0; samples.width() * count];
    for (k, &sample) in chosen.enumerate() {
        samples.get(sample).for_each(|j, x| by_feature[j * count + k] = x);
    }
    let splits = by_feature.chunks(count).enumerate().filter_map(|(feature, values)| {
        let mean = values.iter().sum::<f64>() / count as f64;
        let share = values.iter().filter(|&&x| x > mean).count() as f64 / count as f64;
        let excess = values.iter().map(|x| (x - mean).max(0.0)).sum::<f64>() / count as f64;
        let evenness = share * (1.0 - share);
        let distance = excess / evenness;
        (evenness > 0.0).then(|| (distance * distance * evenness.sqrt().sqrt(), feature, mean))
    });
    splits.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, feature, mean)| (feature, mean))
}
