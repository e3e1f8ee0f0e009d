//! Clustered rows under a narrow kernel, where training and prediction skip far tiles.

use proptest::prelude::*;
use widemargin::{Features, FitOptions, Grid, Kernel, Svc};
use widemargin_testkit::kernels;
use widemargin_testkit::strategies::{Dataset, Shape, seeded};

use crate::support::checks::{assert_all_close, assert_certified, assert_widest};
use crate::support::inputs::{on_threads, simd_levels};

const GAMMA: f64 = 16.0;

/// Three continuous features, and one of `categories` one-hot ones. Without any, the clusters lie along a line.
fn clustered(rows: usize, classes: usize, categories: usize, seed: u64) -> Dataset {
    let (mut data, mut random) = (
        Dataset::generate(Shape::Overlapping, rows, 3, classes, 1.0, seed),
        fastrand::Rng::with_seed(seed),
    );
    for row in &mut data.x {
        let cluster = random.usize(..8);
        row.iter_mut().for_each(|x| *x = x.tanh() / 2.0);
        row[0] += if categories == 0 { 3.0 * cluster as f64 } else { 0.0 };
        row.extend((0..categories).map(|j| f64::from(j == cluster)));
    }
    data
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn several_classes_are_certified_and_predicted_alike_on_any_threads(
        seed: u64, categories in prop::sample::select(&[0, 8, 40, 150][..]), is_sparse: bool, level in simd_levels(),
    ) {
        let data = clustered(3600, 3, categories, seed);
        let (csr, flat, width) = (data.csr(), data.x.concat(), 3 + categories);
        let x = if is_sparse { Features::csr(&csr.0, &csr.1, &csr.2, width) } else { Features::dense(&flat, 3600, width) }.unwrap();
        let svc = Svc::new().kernel(Kernel::rbf(GAMMA)).c(0.5).simd(level);
        let [model, other] = [1, 3].map(|threads| on_threads(threads, || svc.fit(&x, &data.classes).unwrap()));
        let values = model.decision_values(&x).unwrap();
        prop_assert_eq!(&values, &on_threads(3, || other.decision_values(&x).unwrap()));

        let used = 3 + categories.min(8);
        let kernel = |i: usize, j: usize| kernels::rbf(&data.x[i][..used], &data.x[j][..used], GAMMA);
        assert_certified((&model, 2), &kernel, 1.0, &data.classes, &[0.5; 3600], 1e-3);

        // There are enough support vectors for a batch to skip tiles. A single row skips none.
        prop_assert!(model.support_rows().len() >= 2048, "{}", model.support_rows().len());
        let labels = model.predict(&x).unwrap();
        for i in (0..3600).step_by(37) {
            assert_all_close(&model.decision_values_one(&x.row(i)).unwrap(), &values[3 * i..][..3], 1e-11);
            prop_assert_eq!(model.predict_one(&x.row(i)).unwrap(), &labels[i]);
        }
    }
}

/// A custom kernel's rows are neither ordered nor skipped.
#[test]
fn the_folds_of_a_calibration_and_of_a_search_keep_their_rows() {
    let data = clustered(2200, 2, 8, 1);
    let custom = Kernel::custom(|x, z| (-GAMMA * x.squared_distance(z)).exp())
        .assume_positive_semidefinite();
    let [local, plain] =
        [Kernel::rbf(GAMMA), custom].map(|kernel| Svc::new().kernel(kernel).tolerance(1e-6));

    let probabilities = |svc: &Svc| {
        svc.clone()
            .probabilities(true)
            .fit(&data.x, &data.classes)
            .unwrap()
            .probabilities(&data.x[..50])
            .unwrap()
    };
    assert_all_close(&probabilities(&local), &probabilities(&plain), 1e-4);

    let scores = |svc: &Svc, grid: Grid| {
        let scores = svc
            .cross_validate(&data.x, &data.classes, &grid.c([1.0, 4.0]).folds(3), FitOptions::new())
            .unwrap();
        Vec::from_iter(scores.cells().iter().map(|cell| cell.mean().unwrap()))
    };
    assert_all_close(
        &scores(&local, Grid::new().gamma([GAMMA])),
        &scores(&plain, Grid::new()),
        1e-9,
    );
}

#[test]
fn a_hard_margin_on_clusters_is_the_widest() {
    let mut data = clustered(2200, 2, 8, 1);
    data.classes = data.x.iter().map(|row| usize::from((9.0 * row[0]).sin() > row[1])).collect();
    let model =
        Svc::new().kernel(Kernel::rbf(GAMMA)).c(f64::INFINITY).fit(&data.x, &data.classes).unwrap();
    assert_widest(&model, &|i, j| kernels::rbf(&data.x[i], &data.x[j], GAMMA), &data.signs());
}

/// With a bias of zero, even kernel values of 1e-150 decide the label, so they may not be cut.
#[test]
fn far_rows_keep_their_sign_if_there_is_no_bias_to_outweigh_it() {
    let model = Svc::new().kernel(Kernel::rbf(1.0)).fit(&[[-1.0], [1.0]], &[-1, 1]).unwrap();
    let far = Vec::from_iter((0..40).map(|k| [f64::from(k) - 19.5]));
    assert_eq!(model.machine(0).bias(), 0.0);
    assert_eq!(model.predict(&far).unwrap(), [[-1; 20], [1; 20]].concat());
}
