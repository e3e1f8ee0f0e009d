//! Draws each row's fold.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

/// The rows of each distinct key, in the keys' order.
pub(crate) fn strata<K: Ord>(keys: &[K]) -> Vec<Vec<usize>> {
    let mut rows: BTreeMap<&K, Vec<usize>> = BTreeMap::new();
    keys.iter().enumerate().for_each(|(row, key)| rows.entry(key).or_default().push(row));
    rows.into_values().collect()
}

/// Shuffles each group, and deals them one after the other like a pack of cards.
pub(crate) fn deal<'a>(
    groups: impl IntoIterator<Item = &'a Vec<usize>>,
    rows: usize,
    count: usize,
    seed: u64,
) -> Vec<usize> {
    let (mut fold_of, mut random) = (vec![0; rows], fastrand::Rng::with_seed(seed));
    let pack = groups.into_iter().cloned().flat_map(|mut group| {
        random.shuffle(&mut group);
        group
    });
    pack.enumerate().for_each(|(turn, row)| fold_of[row] = turn % count);
    fold_of
}

/// The largest group goes first, each to the fold that has least of its classes so far, or else fewest rows.
pub(crate) fn deal_groups(
    mut groups: Vec<Vec<usize>>,
    classes: &[Vec<usize>],
    count: usize,
    seed: u64,
) -> Vec<usize> {
    let mut class_of = vec![0; classes.iter().map(Vec::len).sum()];
    classes
        .iter()
        .enumerate()
        .for_each(|(class, rows)| rows.iter().for_each(|&row| class_of[row] = class));
    fastrand::Rng::with_seed(seed).shuffle(&mut groups);
    groups.sort_by_key(|rows| Reverse(rows.len()));

    let (mut fold_of, mut sizes) = (vec![0; class_of.len()], vec![0; count]);
    let mut held: HashMap<(usize, usize), f64> = HashMap::new();
    for rows in groups {
        // What the group would add to the sum of squares of the classes' shares in a fold.
        let overlap = |fold: usize| {
            let term = |class: usize| {
                held.get(&(fold, class)).unwrap_or(&0.0) / (classes[class].len() as f64).powi(2)
            };
            rows.iter().map(|&row| term(class_of[row])).sum::<f64>()
        };
        let loads = (0..count).map(|fold| (overlap(fold), sizes[fold], fold));
        let fold =
            loads.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).map_or(0, |load| load.2);
        sizes[fold] += rows.len();
        for row in rows {
            *held.entry((fold, class_of[row])).or_default() += 1.0;
            fold_of[row] = fold;
        }
    }
    fold_of
}
