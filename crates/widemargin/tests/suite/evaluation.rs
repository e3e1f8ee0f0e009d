//! Metrics against their definitions, test sets, and permutation importance. Python's tests compare the
//! metrics with scikit-learn's.

use std::collections::BTreeSet;

use proptest::prelude::*;
use widemargin::{Classifier, Error, Evaluation, Folds, Metric, Svc, permutation_importance};
use widemargin_testkit::strategies::seeded;

use crate::support::checks::assert_close;
use crate::support::inputs::{pick, view};

/// Its decision value is the first feature.
fn by_first_feature(features: usize) -> Classifier<bool> {
    let weights = Vec::from_iter((0..features).map(|j| f64::from(j == 0)));
    Classifier::from_hyperplane(&weights, 0.0, [false, true]).unwrap()
}

fn average(values: impl Iterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_metrics_of_two_classes_follow_their_definitions(
        mut rows in prop::collection::vec((-4..4, any::<bool>()), 0..40), positive: bool,
    ) {
        rows.extend([(1, true), (-1, false)]);
        let (x, y): (Vec<[f64; 1]>, Vec<bool>) = rows.iter().map(|&(f, y)| ([f64::from(f) + 0.5], y)).unzip();
        let found = Evaluation::of_classifier(&by_first_feature(1), &view(&x), &y).unwrap().with_positive(positive.into());
        let scores = |is_positive: bool| {
            let own = x.iter().zip(&y).filter(|(_, y)| (**y == positive) == is_positive);
            Vec::from_iter(own.map(|([f], _)| if positive { *f } else { -f }))
        };
        let (yes, no) = (scores(true), scores(false));
        let above = |scores: &[f64], least: f64| scores.iter().filter(|&&it| it >= least).count() as f64;
        let (tp, fp) = (above(&yes, 0.0), above(&no, 0.0));
        let (fn_, tn) = (yes.len() as f64 - tp, no.len() as f64 - fp);
        let pairs = yes.iter().flat_map(|a| no.iter().map(move |b| f64::from(a > b).midpoint(f64::from(a >= b))));
        let precisions = yes.iter().map(|&it| above(&yes, it) / (above(&yes, it) + above(&no, it)));
        for (metric, expected) in [
            (Metric::BinaryF1, 2.0 * tp / (2.0 * tp + fp + fn_)),
            (Metric::Matthews, (tp * tn - fp * fn_) / ((tp + fp) * (tp + fn_) * (tn + fp) * (tn + fn_)).sqrt()),
            (Metric::RocAuc, average(pairs)),
            (Metric::AveragePrecision, average(precisions)),
        ] {
            assert_close(found.score(metric).unwrap(), expected, 1e-12);
        }
        prop_assert_eq!([Metric::LogLoss, Metric::Mae].map(|it| found.score(it)), [None; 2]);

        let point = |least: f64| (above(&no, least) / no.len() as f64, above(&yes, least) / yes.len() as f64);
        let mut curve = Vec::from_iter((-4..=4).rev().map(|it| point(it.into())));
        curve.dedup();
        prop_assert_eq!(found.roc_curve(positive.into()), Some(curve));
    }

    #[test]
    fn a_holdout_takes_each_classes_share(sizes in prop::collection::vec(10..60_usize, 1..5), share in 0.1..0.9, seed: u64) {
        let y = Vec::from_iter(sizes.iter().enumerate().flat_map(|(class, &size)| vec![class; size]));
        let (training, test) = Folds::holdout(&y, share, seed).unwrap().iter().next().unwrap();
        prop_assert_eq!(BTreeSet::from_iter([&training[..], &test].concat()).len(), y.len());
        prop_assert_eq!(training.len() + test.len(), y.len());
        for (class, &size) in sizes.iter().enumerate() {
            let held = test.iter().filter(|&&row| y[row] == class).count();
            prop_assert!((held as f64 - share * size as f64).abs() <= 1.0 && held < size);
        }
    }

    #[test]
    fn a_holdout_divides_no_group(sizes in prop::collection::vec(1..=4_usize, 30..60), share in 0.2..0.8, seed: u64) {
        let groups = Vec::from_iter(sizes.iter().enumerate().flat_map(|(group, &size)| vec![group; size]));
        let y = Vec::from_iter(groups.iter().map(|group| group % 3));
        let (training, test) = Folds::grouped_holdout(&groups, &y, share, seed).unwrap().iter().next().unwrap();
        prop_assert!(test.iter().all(|&row| !pick(&groups, &training).contains(&groups[row])));
        for class in 0..3 {
            let among = |labels: &[usize]| labels.iter().filter(|&&label| label == class).count() as f64;
            prop_assert!((among(&pick(&y, &test)) - share * among(&y)).abs() <= 4.0);
        }
    }
}

#[test]
fn a_label_that_the_model_lacks_has_no_area_of_its_own() {
    let model = Classifier::from_hyperplane(&[1.0], 0.0, [0, 1]).unwrap();
    let x = [[-2.0], [-1.0], [1.0], [2.0], [3.0]];
    let found = Evaluation::of_classifier(&model, &x, &[0, 0, 1, 7, 1]).unwrap();
    // Of the six pairs of a 1 and another label, the row labelled 7 spoils one.
    assert_eq!(found.score(Metric::RocAuc), Some(5.0 / 6.0));

    let x = [[0.0], [5.0], [10.0]];
    let model = Svc::new().fit(&x, &[0, 1, 2]).unwrap();
    let x = [[0.0], [5.0], [10.0], [99.0]];
    let found = Evaluation::of_classifier(&model, &x, &[0, 1, 2, 7]).unwrap();
    assert_eq!(
        [Metric::RocAuc, Metric::AveragePrecision].map(|it| found.score(it)),
        [Some(1.0); 2]
    );
}

#[test]
fn a_holdout_follows_its_seed_and_must_hold_a_row() {
    let draw = |seed| Folds::holdout(&[0; 40], 0.5, seed).unwrap();
    assert!(draw(1) == draw(1) && draw(1) != draw(2));
    for (y, share, expected) in [
        (&[0, 0, 0][..], 1.0, "between 0 and 1"),
        (&[0, 0, 0], f64::NAN, "between 0 and 1"),
        (&[0, 0, 0], 0.01, "nothing can be held out"),
        (&[0, 1, 2], 0.5, "nothing can be held out"),
    ] {
        assert!(Folds::holdout(y, share, 0).unwrap_err().to_string().contains(expected));
    }
}

#[test]
fn shuffling_the_one_column_that_matters_leaves_chance() {
    let x = Vec::from_iter((0..400).map(|i| [f64::from(i % 2) - 0.5, 7.0, f64::from(i)]));
    let model = by_first_feature(3);
    let y = model.predict(&view(&x)).unwrap();
    let rank = |repeats, seed| {
        permutation_importance(&view(&x), repeats, seed, |x| {
            Ok(Evaluation::of_classifier(&model, &x, &y)?.score(Metric::Accuracy).unwrap())
        })
    };
    let ranking = rank(200, 1).unwrap();
    let figures = Vec::from_iter(ranking.iter().map(|it| (it.column(), it.mean(), it.spread())));
    assert_eq!(figures[1..], [(1, 0.0, 0.0), (2, 0.0, 0.0)]);
    // The rows that stay right in each class are hypergeometric, so the accuracy's deviation is 1 / (2√399).
    assert_close(figures[0].1, 0.5, 0.01);
    assert_close(figures[0].2, 0.025, 0.005);
    assert!(rank(200, 1).unwrap() == ranking && rank(200, 2).unwrap() != ranking);
    assert!(rank(0, 0).unwrap_err().to_string().contains("repeats"));

    let wide = [vec![0.0; 10_001], vec![1.0; 10_001]];
    let refused = permutation_importance(&view(&wide), 1, 0, |_| Ok(0.0));
    assert!(matches!(refused, Err(Error::Conflict(text)) if text.contains("10,000")));
}
