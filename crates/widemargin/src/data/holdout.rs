//! Draws the rows of a test set. Every class keeps a row for training, so that the model knows it.

use std::collections::BTreeMap;

/// Rounding the running total, and not each class's part, keeps the whole at its share too.
pub(super) fn of_classes(classes: Vec<Vec<usize>>, share: f64, seed: u64) -> Vec<usize> {
    let (mut random, mut test, mut seen) = (fastrand::Rng::with_seed(seed), Vec::new(), 0);
    let due = |rows: usize| (share * rows as f64).round() as usize;
    for mut rows in classes {
        random.shuffle(&mut rows);
        test.extend(&rows[..(due(seen + rows.len()) - due(seen)).min(rows.len() - 1)]);
        seen += rows.len();
    }
    test
}

/// Takes each group, in a random order, if that brings the classes nearer to their shares. If none
/// does, it takes the one that misses them least.
pub(super) fn of_groups(
    mut groups: Vec<Vec<usize>>,
    classes: &[Vec<usize>],
    share: f64,
    seed: u64,
) -> Vec<usize> {
    fastrand::Rng::with_seed(seed).shuffle(&mut groups);
    let (class_of, mut held) = (class_of_each_row(classes), vec![0; classes.len()]);
    let (mut test, mut least_bad) = (Vec::new(), (f64::INFINITY, Vec::new()));
    for rows in groups {
        let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
        rows.iter().for_each(|&row| *counts.entry(class_of[row]).or_default() += 1);
        // A class's term in Pearson's χ², with this many of its rows held out.
        let miss = |class: usize, count: usize| match classes[class].len() {
            size if count == size => f64::INFINITY,
            size => (count as f64 - share * size as f64).powi(2) / size as f64,
        };
        let change: f64 =
            counts.iter().map(|(&k, more)| miss(k, held[k] + more) - miss(k, held[k])).sum();
        if change < 0.0 {
            counts.into_iter().for_each(|(class, more)| held[class] += more);
            test.extend(rows);
        } else if change < least_bad.0 {
            least_bad = (change, rows);
        }
    }
    if test.is_empty() { least_bad.1 } else { test }
}

/// The inverse of a list of each class's rows.
pub(super) fn class_of_each_row(classes: &[Vec<usize>]) -> Vec<usize> {
    let mut class_of = vec![0; classes.iter().map(Vec::len).sum()];
    for (class, rows) in classes.iter().enumerate() {
        rows.iter().for_each(|&row| class_of[row] = class);
    }
    class_of
}
