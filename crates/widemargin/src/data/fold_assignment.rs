//! Assigns each row to a fold at random, keeping the classes balanced across the folds.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

/// The rows of each distinct key, in the keys' order.
pub(super) fn rows_by_key<K: Ord>(keys: &[K]) -> Vec<Vec<usize>> {
    let mut rows: BTreeMap<&K, Vec<usize>> = BTreeMap::new();
    keys.iter().enumerate().for_each(|(row, key)| rows.entry(key).or_default().push(row));
    rows.into_values().collect()
}

/// Each row's fold. Every stratum is shuffled, and the rows then go to the folds in rotation.
pub(super) fn stratify(strata: &[Vec<usize>], rows: usize, count: usize, seed: u64) -> Vec<usize> {
    let (mut fold_of, mut random) = (vec![0; rows], fastrand::Rng::with_seed(seed));
    let shuffled = strata.iter().cloned().flat_map(|mut stratum| {
        random.shuffle(&mut stratum);
        stratum
    });
    shuffled.enumerate().for_each(|(turn, row)| fold_of[row] = turn % count);
    fold_of
}

/// Each row's fold, with no group divided. From the largest group down, each goes to the fold that
/// has the least of its classes so far. A tie goes to the fold with the fewest rows.
pub(super) fn assign_groups(
    mut groups: Vec<Vec<usize>>,
    classes: &[Vec<usize>],
    count: usize,
    seed: u64,
) -> Vec<usize> {
    let mut class_of = vec![0; classes.iter().map(Vec::len).sum()];
    for (class, rows) in classes.iter().enumerate() {
        rows.iter().for_each(|&row| class_of[row] = class);
    }
    fastrand::Rng::with_seed(seed).shuffle(&mut groups);
    groups.sort_by_key(|rows| Reverse(rows.len()));

    let (mut fold_of, mut sizes) = (vec![0; class_of.len()], vec![0; count]);
    let mut counts: HashMap<(usize, usize), f64> = HashMap::new();
    for rows in groups {
        // What the group would add to the sum of squares of the classes' shares in a fold.
        let overlap = |fold: usize| {
            let term = |class: usize| {
                counts.get(&(fold, class)).unwrap_or(&0.0) / (classes[class].len() as f64).powi(2)
            };
            rows.iter().map(|&row| term(class_of[row])).sum::<f64>()
        };
        let loads = (0..count).map(|fold| (overlap(fold), sizes[fold], fold));
        let lightest = loads.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let fold = lightest.map_or(0, |(_, _, fold)| fold);
        sizes[fold] += rows.len();
        for row in rows {
            *counts.entry((fold, class_of[row])).or_default() += 1.0;
            fold_of[row] = fold;
        }
    }
    fold_of
}
