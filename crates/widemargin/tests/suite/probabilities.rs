//! Calibration, checked against the conditions that define it, and against cold fits: separate ones of each fold,
//! with no warm start.

use proptest::prelude::*;
use widemargin::{Classifier, Error, FitOptions, Folds, Kernel, OneClass, Solver, Svc, Svr};
use widemargin_testkit::strategies::{Dataset, Shape, datasets, seeded};

use crate::support::checks::{assert_all_close, assert_close};
use crate::support::inputs::{
    TWO_LABELS, any_kernel, any_layout, linear, multiclass, pick, scaled, targets, two_rows,
    uneven_weights, view,
};
use crate::support::refusals::model_or_confirmed_refusal;

/// Each machine's `[A, B]`, for `P(positive) = 1/(1 + exp(A·f + B))`, read from its LIBSVM file.
fn sigmoids(model: &Classifier<usize>) -> Vec<[f64; 2]> {
    let text = model.to_libsvm().unwrap();
    let line = |key| {
        let values = text.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        values.split_whitespace().map(|value| value.parse::<f64>().unwrap())
    };
    // In that format the lesser class is the positive one, which changes the sign of B.
    line("probA").zip(line("probB")).map(|(a, b)| [a, -b]).collect()
}

/// Settings for each solver and each way of solving the folds, with the ν that they have, if any.
fn each_solver() -> impl Strategy<Value = (Svc, Option<f64>)> {
    let rbf = Svc::new().kernel(rbf());
    prop::sample::select(vec![
        (rbf.clone().c(10.0), None),
        (rbf.clone().c(10.0).memory(150_000), None),
        (rbf.nu(0.07), Some(0.07)),
        (linear().solver(Solver::Smo), None),
        (linear().solver(Solver::Newton), None),
        // On badly scaled columns this may stall just short of the tolerance. Its sigmoid must pass all the same.
        (linear().solver(Solver::Coordinate).c(0.1).accept_unfinished(true), None),
    ])
}

fn rbf() -> Kernel {
    Kernel::rbf(0.5)
}

/// Whether a fold's training rows, or all the test rows together, have no weight in one of two classes.
fn lacks_a_class(folds: &Folds, classes: &[usize], weights: &[f64]) -> bool {
    let lacks = |rows: &[usize]| {
        (0..2).any(|class| rows.iter().all(|&i| classes[i] != class || weights[i] == 0.0))
    };
    let tested: Vec<usize> = folds.iter().flat_map(|(_, test)| test).collect();
    lacks(&tested) || folds.iter().any(|(training, _)| lacks(&training))
}

/// Checks that the model's sigmoid has the greatest likelihood on the held-out values of cold fits. Its errors
/// against Platt's targets then have zero mean, and no trend in `f`. Settings with a `nu` must have the kernel [`rbf`].
fn assert_maximum_likelihood(
    (svc, nu): (Svc, Option<f64>),
    data: &Dataset,
    weights: &[f64],
    folds: &Folds,
) -> Result<(), TestCaseError> {
    let (svc, options) = (svc.tolerance(1e-7), FitOptions::new().sample_weights(weights));
    let outcome =
        svc.clone().probabilities(true).fit_with(&data.x, &data.classes, options.folds(folds));
    if let Err(error @ Error::Folds(_)) = &outcome {
        assert!(lacks_a_class(folds, &data.classes, weights), "not confirmed: {error}");
        return Err(TestCaseError::reject(error.to_string()));
    }
    let model =
        model_or_confirmed_refusal(outcome, (&rbf(), nu, 1e-7), (&data.x, &data.classes, weights))?;
    let [a, b] = sigmoids(&model)[0];

    let mut held_out = Vec::new();
    for (training, test) in folds.iter() {
        let (x, y, weights) =
            (pick(&data.x, &training), pick(&data.classes, &training), pick(weights, &training));
        let outcome = svc.fit_with(&x, &y, FitOptions::new().sample_weights(&weights));
        let model = model_or_confirmed_refusal(outcome, (&rbf(), nu, 1e-7), (&x, &y, &weights))?;
        held_out
            .extend(model.decision_values(&pick(&data.x, &test)).unwrap().into_iter().zip(test));
    }
    // If w is zero, the held-out values are only rounding, which differs between warm and cold fits.
    prop_assume!(held_out.iter().any(|(f, _)| (f - held_out[0].0).abs() > 1e-3));
    let side = |class| {
        held_out
            .iter()
            .filter(|(_, i)| data.classes[*i] == class)
            .map(|(_, i)| weights[*i])
            .sum::<f64>()
    };
    let (targets, total) =
        ([1.0 / (side(0) + 2.0), 1.0 - 1.0 / (side(1) + 2.0)], side(0) + side(1));
    let error = |&(f, i): &(f64, usize)| {
        weights[i] * (1.0 / (1.0 + (a * f + b).exp()) - targets[data.classes[i]]) / total
    };
    assert_close(held_out.iter().map(error).sum(), 0.0, 1e-4);
    let trend: f64 = held_out.iter().map(|value| error(value) * value.0).sum();
    prop_assert!(trend.abs() <= 1e-4 || a == 0.0 && trend > 0.0, "{trend} at A = {a}");
    Ok(())
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn warm_folds_give_the_sigmoid_of_cold_ones(data in any_layout(2), settings in each_solver(), is_forward: bool) {
        let quarter = data.x.len() / 4;
        let forward = (2..4).map(|k| ((0..k * quarter).collect(), (k * quarter..(k + 1) * quarter).collect()));
        let folds = if is_forward { Folds::new(forward) } else { Folds::stratified(&data.classes, 3, 7) };
        assert_maximum_likelihood(settings, &data, &uneven_weights(&data), &folds.unwrap())?;
    }

    #[test]
    fn probabilities_sum_to_one_and_the_label_is_the_most_probable(
        data in (2..=5_usize).prop_flat_map(|classes| datasets(12..=150, 1..=6, classes, 1.0)), kernel in any_kernel(), is_ovr: bool, stretch in 1.0..20.0,
    ) {
        let svc = Svc::new().kernel(kernel).multiclass(multiclass(is_ovr));
        let (plain, model) = (svc.fit(&data.x, &data.classes).unwrap(), svc.probabilities(true).fit(&data.x, &data.classes).unwrap());
        let queries: Vec<Vec<f64>> = data.x.iter().map(|x| scaled(x, stretch)).collect();
        prop_assert_eq!(plain.decision_values(&queries).unwrap(), model.decision_values(&queries).unwrap());
        prop_assert!(matches!(plain.probabilities(&queries), Err(Error::NoProbabilities)));

        let (all, labels) = (model.probabilities(&queries).unwrap(), model.predict(&queries).unwrap());
        for (row, &label) in all.chunks(model.classes().len()).zip(&labels) {
            assert_close(row.iter().sum(), 1.0, 1e-12);
            prop_assert!(row.iter().all(|&p| 0.0 < p && p <= row[label]), "{row:?} gives {label}");
        }
        assert_all_close(&model.probabilities_one(&queries[0]).unwrap(), &all[..model.classes().len()], 1e-8);
        let reloaded = Classifier::<usize>::from_bytes(&model.to_bytes().unwrap()).unwrap();
        prop_assert_eq!(reloaded.probabilities(&queries).unwrap(), all);
    }

    #[test]
    fn coupling_minimises_the_pairs_disagreement(data in datasets(60..=150, 1..=6, 4, 1.0)) {
        let model = Svc::new().probabilities(true).fit(&data.x, &data.classes).unwrap();
        let sigmoids = sigmoids(&model);
        for x in &data.x {
            let (p, mut gradient) = (model.probabilities_one(x).unwrap(), [0.0; 4]);
            for (machine, (f, [a, b])) in model.decision_values_one(x).unwrap().into_iter().zip(&sigmoids).enumerate() {
                let (Some(&j), &i) = model.sides(machine) else { unreachable!() };
                let r = (1.0 / (1.0 + (a * f + b).exp())).clamp(1e-7, 1.0 - 1e-7);
                let disagreement = (1.0 - r) * p[i] - r * p[j];
                gradient[i] += (1.0 - r) * disagreement;
                gradient[j] -= r * disagreement;
            }
            gradient.iter().for_each(|&slope| assert_close(slope, gradient[0], 1e-10));
        }
    }

    #[test]
    fn the_laplace_scale_is_the_mean_error_of_cold_folds(data in any_layout(2), is_by_nu: bool) {
        let svr = Svr::new().kernel(Kernel::rbf(0.5)).c(3.0).tolerance(1e-7);
        let (svr, mut y) = (if is_by_nu { svr.nu(0.37) } else { svr }, targets(&data));
        y[5] += 50.0;
        let folds = Folds::shuffled(y.len(), 4, 1).unwrap();
        let model = svr.clone().probabilities(true).fit_with(&data.x, &y, FitOptions::new().folds(&folds)).unwrap();

        let mut errors = Vec::new();
        for (training, test) in folds.iter() {
            let fold = svr.fit(&pick(&data.x, &training), &pick(&y, &training)).unwrap();
            errors.extend(test.iter().map(|&i| (fold.predict_one(&data.x[i]).unwrap() - y[i]).abs()));
        }
        let mean = |errors: &[f64]| errors.iter().sum::<f64>() / errors.len() as f64;
        let limit = 5.0 * 2_f64.sqrt() * mean(&errors);
        errors.retain(|&error| error <= limit);
        prop_assert!(errors.len() < y.len());
        assert_close(model.laplace_scale().unwrap(), mean(&errors), 1e-4);
    }

    #[test]
    fn stratified_folds_test_each_row_once_and_share_each_class(y in prop::collection::vec(0..4, 7..60), count in 2..=7_usize, seed: u64) {
        let folds = Folds::stratified(&y, count, seed).unwrap();
        let mut tested = Vec::new();
        for (training, test) in folds.iter() {
            prop_assert!(training.len() + test.len() == y.len() && test.iter().all(|row| !training.contains(row)));
            for class in 0..4 {
                let [here, all] = [pick(&y, &test), y.clone()].map(|y| y.iter().filter(|&&k| k == class).count());
                prop_assert!((all / count..=all.div_ceil(count)).contains(&here));
            }
            tested.extend(test);
        }
        tested.sort_unstable();
        prop_assert!(tested.into_iter().eq(0..y.len()));
    }
}

#[test]
fn the_hard_margin_is_calibrated_too() {
    let data = Dataset::generate(Shape::Separable, 120, 3, 2, 1.0, 1);
    for svc in [linear(), Svc::new().kernel(Kernel::rbf(0.5))] {
        let folds = Folds::stratified(&data.classes, 5, 0).unwrap();
        assert_maximum_likelihood((svc.hard_margin(), None), &data, &[1.0; 120], &folds).unwrap();
    }
}

#[test]
fn probabilities_follow_the_truth_where_that_is_a_sigmoid() {
    let (random, truth) =
        (&mut fastrand::Rng::with_seed(1), |x: f64| 1.0 / (1.0 + (0.5 - 1.5 * x).exp()));
    let x: Vec<[f64; 1]> = (0..20_000).map(|_| [6.0 * random.f64() - 3.0]).collect();
    let y: Vec<bool> = x.iter().map(|&[x]| random.f64() < truth(x)).collect();
    let model = linear().probabilities(true).fit(&view(&x), &y).unwrap();
    for x in [-2.0, -1.0, 0.0, 1.0, 2.0] {
        assert_close(model.probabilities_one(&[x]).unwrap()[1], truth(x), 0.015);
    }
}

#[test]
fn a_warm_start_does_not_leak_the_test_rows_into_a_fold() {
    // The labels are noise, which each machine fits exactly. A fold that kept any of that would give confident probabilities.
    let data = Dataset::generate(Shape::Overlapping, 600, 900, 2, 0.05, 1);
    let random = &mut fastrand::Rng::with_seed(2);
    let y: Vec<bool> = data.x.iter().map(|_| random.bool()).collect();
    let exact = [Solver::Smo, Solver::Newton, Solver::Coordinate]
        .map(|solver| linear().c(10.0).solver(solver));
    for svc in
        exact.into_iter().chain([Svc::new().c(100.0), Svc::new().nu(0.3), Svc::new().hard_margin()])
    {
        let [usual, tight] = [1e-3, 1e-7].map(|tolerance| {
            svc.clone()
                .tolerance(tolerance)
                .probabilities(true)
                .fit(&view(&data.x), &y)
                .unwrap()
                .probabilities(&data.x)
                .unwrap()
        });
        assert_all_close(&usual, &tight, 0.01);
        usual.iter().for_each(|&p| assert_close(p, 0.5, 0.2));
    }
}

#[test]
fn two_rows_get_platts_targets() {
    for svc in [
        linear(),
        Svc::new(),
        Svc::new().nu(0.5),
        linear().hard_margin(),
        linear().solver(Solver::Subgradient),
    ] {
        let found = svc
            .probabilities(true)
            .fit(&two_rows(), &TWO_LABELS)
            .unwrap()
            .probabilities(&two_rows())
            .unwrap();
        assert_all_close(&found, &[2.0, 1.0, 1.0, 2.0].map(|thirds| thirds / 3.0), 1e-6);
    }
}

#[test]
fn the_seed_decides_the_folds() {
    let data = Dataset::generate(Shape::Overlapping, 100, 3, 2, 1.0, 1);
    let [a, again, b] = [1, 1, 2].map(|seed| {
        sigmoids(&Svc::new().probabilities(true).seed(seed).fit(&data.x, &data.classes).unwrap())
    });
    assert!(a == again && a != b);
}

#[test]
fn unusable_folds_are_refused() {
    for folds in
        [vec![], vec![(vec![0], vec![])], vec![(vec![0, 1], vec![1])], vec![(vec![0, 0], vec![1])]]
    {
        assert!(matches!(Folds::new(folds), Err(Error::Folds(_))));
    }
    assert!([0, 1, 4].iter().all(|&count| Folds::shuffled(3, count, 0).is_err()));

    let (x, y) = ([[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1]);
    let fit = |svc: Svc, training: &[usize], test: &[usize]| {
        let folds = Folds::new([(training.to_vec(), test.to_vec())]).unwrap();
        svc.fit_with(&view(&x), &y, FitOptions::new().folds(&folds))
    };
    let calibrated = || Svc::new().probabilities(true);
    assert!(fit(calibrated(), &[0, 3], &[1, 2]).is_ok());
    assert!(matches!(fit(Svc::new(), &[0, 3], &[1, 2]), Err(Error::Conflict(_))));
    for (training, test) in [(&[0, 1][..], &[2, 3][..]), (&[0, 3], &[1]), (&[0, 3], &[1, 2, 4])] {
        assert!(matches!(fit(calibrated(), training, test), Err(Error::Folds(_))));
    }
}

#[test]
fn one_class_probabilities_rank_a_row_among_the_training_rows() {
    let x: Vec<[f64; 1]> = (1..=101).map(|i| [f64::from(i)]).collect();
    let one_class = OneClass::new().kernel(Kernel::linear()).probabilities(true);
    // The boundary is at 51, with ten rows to each fifth of a side.
    let found = one_class.fit(&view(&x)).unwrap().probabilities(&[
        [1.0],
        [10.0],
        [30.0],
        [51.0],
        [70.0],
        [90.0],
        [101.0],
    ]);
    assert_eq!(found.unwrap(), [0.001, 0.1, 0.3, 0.5, 0.7, 0.9, 0.999]);
    assert!(matches!(
        one_class.fit(&view(&x[..7])),
        Err(Error::TooFewRows { inside: 4, outside: 3 })
    ));
}
