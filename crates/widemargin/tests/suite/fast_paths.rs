//! The fast paths change no answer: predicting labels in `f32`, in integers or by a tournament, predicting one row, storing the matrix, and merging duplicate rows.

use proptest::prelude::*;
use widemargin::{Classifier, Features, Kernel, Rule, Scale, Svc};
use widemargin_testkit::strategies::{Dataset, Shape, seeded};
use widemargin_testkit::{Limits, Svm, kernels};

use crate::support::checks::{alphas, assert_all_close, assert_certified};
use crate::support::inputs::{any_kernel, any_layout, multiclass, simd_levels};

fn labels_from_scores(model: &Classifier<usize>, x: &[Vec<f64>]) -> Vec<usize> {
    let scores = model.scores(x).unwrap();
    scores.chunks(model.classes().len()).map(|row| *model.class_of(row).unwrap()).collect()
}

/// The rows, and points between each of the first rows and the next. If the two have different labels, bisection
/// brings the points so near the boundary that only `f64` can tell its sides apart.
fn towards_the_boundary(model: &Classifier<usize>, x: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let (mut near, mut far, mut all) = (x[..24].to_vec(), x[1..25].to_vec(), x.to_vec());
    let own = labels_from_scores(model, &near);
    for _ in 0..36 {
        let halfway =
            |(a, b): (&Vec<f64>, &Vec<f64>)| a.iter().zip(b).map(|(a, b)| a.midpoint(*b)).collect();
        let middles: Vec<Vec<f64>> = near.iter().zip(&far).map(halfway).collect();
        for (k, label) in labels_from_scores(model, &middles).into_iter().enumerate() {
            *if label == own[k] { &mut near[k] } else { &mut far[k] } = middles[k].clone();
        }
        all.extend(middles);
    }
    all
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn predicted_labels_are_those_of_the_f64_scores(
        data in prop_oneof![any_layout(2), any_layout(5)], kernel in any_kernel(), level in simd_levels(),
        is_ovr in prop::bool::weighted(0.3), is_calibrated in prop::bool::weighted(0.3), is_libsvm in prop::bool::weighted(0.3),
    ) {
        let svc = Svc::new().kernel(kernel).multiclass(multiclass(is_ovr)).probabilities(is_calibrated).simd(level);
        let mut model = svc.fit(&data.x, &data.classes).unwrap();
        if is_libsvm && !is_ovr {
            let order = (0..model.classes().len()).rev().collect();
            model = model.with_rule(Rule::Libsvm { order }).unwrap();
        }
        let x = towards_the_boundary(&model, &data.x);
        prop_assert_eq!(model.predict(&x).unwrap(), labels_from_scores(&model, &x));
    }
}

/// The classes lie along a line, so the machines of any one class use few of the support vectors. Prediction then
/// evaluates the likeliest class's machines first.
#[test]
fn testing_the_likely_class_first_changes_no_label() {
    let mut data = Dataset::generate(Shape::Separable, 2400, 70, 2, 1.0, 1);
    for (i, (row, class)) in data.x.iter_mut().zip(&mut data.classes).enumerate() {
        *class = i % 12;
        row.iter_mut().for_each(|x| *x *= 0.3);
        row[0] += *class as f64;
    }
    let native = Svc::new().kernel(Kernel::rbf(0.01)).c(10.0).fit(&data.x, &data.classes).unwrap();
    let (vectors, terms) = (
        native.support_rows().len(),
        native.machines().map(|machine| machine.support_vectors().len()).sum::<usize>(),
    );
    assert!(vectors + terms < 4 * vectors, "{terms} terms of {vectors} vectors");
    let libsvm = native.clone().with_rule(Rule::Libsvm { order: (0..12).rev().collect() }).unwrap();
    for model in [native, libsvm] {
        let x = towards_the_boundary(&model, &data.x);
        assert_eq!(model.predict(&x).unwrap(), labels_from_scores(&model, &x));
    }
}

/// The rows are on no grid, so prediction rounds them to integers that err far more than `f32`.
#[test]
fn rounding_wide_rows_to_integers_changes_no_label() {
    let data = Dataset::generate(Shape::Overlapping, 400, 96, 3, 1.0, 1);
    let model = Svc::new().fit(&data.x, &data.classes).unwrap();
    let x = towards_the_boundary(&model, &data.x);
    assert_eq!(model.predict(&x).unwrap(), labels_from_scores(&model, &x));
}

/// Training rounds this many such rows too. The tolerance is far below the integers' error.
#[test]
fn rounding_wide_rows_to_integers_leaves_the_certificate_true() {
    let data = Dataset::generate(Shape::Overlapping, 2100, 64, 2, 1.0, 1);
    let k = |i: usize, j: usize| kernels::rbf(&data.x[i], &data.x[j], 0.01);
    let model = Svc::new()
        .kernel(Kernel::rbf(0.01))
        .c(3.0)
        .tolerance(1e-7)
        .fit(&data.x, &data.classes)
        .unwrap();
    assert_certified((&model, 0), &k, 10.0, &data.classes, &[3.0; 2100], 1e-7);
}

proptest! {
    #![proptest_config(seeded(4))]

    /// The classes overlap so much that the leaders often tie in votes.
    #[test]
    fn a_tournament_among_many_classes_changes_no_label(seed: u64, is_libsvm: bool) {
        const CLASSES: usize = 130;
        let data = Dataset::generate(Shape::Overlapping, 3 * CLASSES, 3, 2, 1.0, seed);
        let y = Vec::from_iter((0..data.x.len()).map(|i| i % CLASSES));
        let mut model = Svc::new().fit(&data.x, &y).unwrap();
        if is_libsvm {
            model = model.with_rule(Rule::Libsvm { order: (0..CLASSES).rev().collect() }).unwrap();
        }
        let expected = labels_from_scores(&model, &data.x);
        prop_assert_eq!(&model.predict(&data.x).unwrap(), &expected);
        for (row, label) in data.x.iter().zip(&expected).take(20) {
            prop_assert_eq!(model.predict_one(row).unwrap(), label);
        }
    }

    /// Rows on a grid are trained on integers, and very small machines on a stored matrix.
    #[test]
    fn integers_and_a_stored_matrix_give_certified_machines(seed: u64, classes in prop::sample::select(&[2, 40][..]), is_rounded: bool) {
        let mut data = Dataset::generate(Shape::Overlapping, 300, 48, 2, 1.0, seed);
        for x in data.x.iter_mut().flatten() {
            *x = (*x * 20.0).round().clamp(-128.0, 127.0) / 255.0;
            *x = if is_rounded { f64::from(*x as f32) } else { *x };
        }
        let y = Vec::from_iter((0..300).map(|i| i % classes));
        let k = |i: usize, j: usize| kernels::rbf(&data.x[i], &data.x[j], 2.0);
        let model = Svc::new().kernel(Kernel::rbf(2.0)).c(3.0).tolerance(1e-9).fit(&data.x, &y).unwrap();
        for machine in (0..model.machines().len()).step_by(97) {
            assert_certified((&model, machine), &k, 10.0, &y, &[3.0; 300], 1e-9);
        }
    }
}

#[test]
fn the_likely_class_needs_no_support_vectors() {
    let data = Dataset::generate(Shape::Overlapping, 2600, 70, 10, 1.0, 1);
    let svc = Svc::new().time_limit(std::time::Duration::ZERO).accept_unfinished(true);
    let model = svc.fit(&data.x, &data.classes).unwrap();
    assert!(model.support_rows().is_empty());
    assert_eq!(model.predict(&data.x).unwrap(), labels_from_scores(&model, &data.x));
}

#[test]
fn one_row_has_the_values_of_a_batch() {
    // Support vectors that are packed in panels, too many to pack, sparse, and too wide for a buffer on the stack.
    for (rows, columns, density) in
        [(150, 5, 1.0), (700, 500, 1.0), (150, 200, 0.03), (60, 5000, 0.01)]
    {
        let data = Dataset::generate(Shape::Overlapping, rows, columns, 3, density, 1);
        let (offsets, indices, values) = data.csr();
        let x = Features::csr(&offsets, &indices, &values, columns).unwrap();
        for kernel in [Kernel::rbf(0.01), Kernel::rbf(30.0), Kernel::polynomial(2, 0.01, 1.0)] {
            for scale in [Scale::None, Scale::MaxAbs, Scale::MinMax] {
                let model =
                    Svc::new().kernel(kernel.clone()).scale(scale).fit(&x, &data.classes).unwrap();
                for (i, batch) in model.decision_values(&x).unwrap().chunks(3).enumerate().take(20)
                {
                    for alone in [
                        model.decision_values_one(&x.row(i)),
                        model.decision_values_one(&data.x[i]),
                    ] {
                        assert_all_close(&alone.unwrap(), batch, 1e-9);
                    }
                }
            }
        }
    }
}

#[test]
fn merged_duplicates_leave_at_most_one_copy_free_and_calibrate_as_separate_rows_do() {
    const DISTINCT: usize = 60;
    let data = Dataset::generate(Shape::Overlapping, DISTINCT, 2, 2, 1.0, 1);
    let x: Vec<Vec<f64>> = data.x.iter().cycle().take(5 * DISTINCT).cloned().collect();
    // A few copies contradict the others.
    let y: Vec<usize> =
        (0..x.len()).map(|i| data.classes[i % DISTINCT] ^ usize::from(i % 23 == 0)).collect();
    let svc = Svc::new().c(0.3).tolerance(1e-9).probabilities(true);
    let merged = svc.clone().kernel(Kernel::rbf(1.0)).fit(&x, &y).unwrap();

    let k = |i: usize, j: usize| kernels::rbf(&x[i], &x[j], 1.0);
    assert_certified((&merged, 0), &k, 10.0, &y, &vec![0.3; x.len()], 1e-9);
    let alpha = alphas(&merged.machine(0), x.len());
    let mut free: Vec<_> = (0..x.len())
        .filter(|&i| 0.0 < alpha[i] && alpha[i] < 0.3)
        .map(|i| (i % DISTINCT, y[i]))
        .collect();
    free.sort_unstable();
    assert!(free.len() > 5 && free.is_sorted_by(|a, b| a < b), "{free:?}");

    // A custom kernel's rows are never merged.
    let custom = Kernel::custom(|x, z| (-x.squared_distance(z)).exp());
    let separate = svc.kernel(custom).fit(&x, &y).unwrap();
    let [found, expected] = [merged, separate].map(|model| model.probabilities(&data.x).unwrap());
    assert_all_close(&found, &expected, 1e-6);
}

/// The solver's steps read whole columns, but its final check reads only one triangle, so the two see different values.
#[test]
fn a_nearly_symmetric_matrix_converges_within_its_asymmetry() {
    let data = Dataset::generate(Shape::Overlapping, 1000, 4, 2, 1.0, 1);
    let kernel = &|i: usize, j: usize| kernels::rbf(&data.x[i], &data.x[j], 1.0);
    let (y, c, mut random) = (data.signs(), [100.0; 1000], fastrand::Rng::with_seed(0));
    for noise in [1e-7, 2.5e-5] {
        let mut value = |i, j| kernel(i, j) * (1.0 + noise * (2.0 * random.f64() - 1.0));
        let gram: Vec<f64> = (0..1000 * 1000).map(|k| value(k / 1000, k % 1000)).collect();
        let svc = Svc::new().kernel(Kernel::precomputed()).c(100.0);
        let model = svc.fit(&Features::dense(&gram, 1000, 1000).unwrap(), &data.classes).unwrap();
        assert!(model.support_rows().len() > 200);

        let alpha = alphas(&model.machine(0), 1000);
        let found = Svm { kernel, y: &y, c: &c }.measure(&alpha, model.machine(0).bias());
        found.check(Limits::new(1e-3 + noise * alpha.iter().sum::<f64>())).unwrap();
    }
}
