//! ν-SVC, regression and one-class fits are optimal, and their certificates are true, by the testkit's arithmetic.

use proptest::prelude::*;
use widemargin::{FitOptions, Kernel, Label, Machine, Model, OneClass, Solver, Stop, Svc, Svr};
use widemargin_testkit::strategies::{Dataset, Shape, log_uniform, seeded};
use widemargin_testkit::{self as testkit, Limits, Measures};

use crate::support::checks::{alphas, assert_all_close, assert_close, coefficients};
use crate::support::inputs::{
    any_kernel, any_layout, convex_kernels, memory_budgets, on_threads, pick, repeated_rows,
    scaled, simd_levels, targets, uneven_weights, view, weights_if, whole_weights,
};
use crate::support::reference::{gram, kernel_on, magnitude, reference};
use crate::support::refusals::{model_or_confirmed_refusal, nu_limit};

const TOLERANCE: f64 = 1e-3;

fn unweighted_nu_limit(data: &Dataset) -> f64 {
    nu_limit(&data.signs(), &vec![1.0; data.x.len()])
}

/// Checks that the machine is optimal, and that its certificate has the testkit's figures. Unless `is_tight`, the
/// certificate may also have worse ones.
fn assert_optimal_and_certified(
    machine: &Machine<'_>,
    found: Measures,
    magnitude: f64,
    c: &[f64],
    is_tight: bool,
) {
    let size: f64 = machine.support_vectors().map(|vector| vector.alpha()).sum();
    let rounding = 1e-15 * ((c.len() as f64).sqrt() + size * magnitude);
    let assert_bounds = |claim: f64, truth: f64, rounding: f64| {
        assert_close(if is_tight { claim } else { claim.min(truth) }, truth, rounding)
    };
    found.check(Limits::new(TOLERANCE + rounding)).unwrap();
    let certificate = machine.certificate();
    // The solver's own rounding grows with the sum of its multipliers. If both of a row's are non-zero, the
    // coefficient shows only their difference, and their sum is known only to be within the bounds.
    let multipliers = if is_tight { size } else { c.iter().sum() };
    let solver_rounding = 1e-15 * ((c.len() as f64).sqrt() + multipliers * magnitude);
    assert_bounds(certificate.kkt_violation().unwrap(), found.stationarity, solver_rounding);
    if let Some(dual) = certificate.dual_objective() {
        assert_close(dual, found.dual, rounding * multipliers);
        let primal = certificate.primal_objective().unwrap();
        assert_bounds(primal, found.primal, rounding * c.iter().sum::<f64>());
        assert!(certificate.relative_gap().unwrap() <= 1e-2);
    }
}

/// The shares of the weight that belong to margin errors, beyond the tolerance, and to support vectors. ν must lie
/// between the two.
fn error_and_support_shares(
    machine: &Machine<'_>,
    shortfalls: impl Iterator<Item = f64>,
    weights: &[f64],
) -> [f64; 2] {
    let errors = shortfalls.zip(weights).filter(|(shortfall, _)| *shortfall > 1.001 * TOLERANCE);
    let support: f64 = machine.support_vectors().map(|vector| weights[vector.row()]).sum();
    [errors.map(|(_, weight)| weight).sum(), support].map(|part| part / weights.iter().sum::<f64>())
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn classification_by_nu(data in any_layout(2), kernel in any_kernel(), share in 0.2..1.0, memory in memory_budgets(), level in simd_levels(), is_weighted: bool) {
        let (weights, y) = (weights_if(&data, is_weighted), data.signs());
        let nu = share * nu_limit(&y, &weights);
        let svc = Svc::new().kernel(kernel.clone()).nu(nu).memory(memory).simd(level);
        let outcome = svc.fit_with(&data.x, &data.classes, FitOptions::new().sample_weights(&weights));
        let model = model_or_confirmed_refusal(outcome, (&kernel, Some(nu), TOLERANCE), (&data.x, &data.classes, &weights))?;

        let (machine, kernel) = (model.machine(0), &kernel_on(model.kernel(), &data.x));
        let c = scaled(&weights, machine.matching_c().unwrap());
        let found = testkit::Svm { kernel, y: &y, c: &c }.measure_nu(&alphas(&machine, y.len()), machine.bias(), nu);
        assert_optimal_and_certified(&machine, found, magnitude(model.kernel(), &data.x), &c, true);
        let values = model.decision_values(&data.x).unwrap();
        let [errors, support] = error_and_support_shares(&machine, values.iter().zip(&y).map(|(f, y)| 1.0 - y * f), &weights);
        prop_assert!(errors <= nu + 1e-12 && nu <= support + 1e-12, "{errors} ≤ {nu} ≤ {support}");
    }

    #[test]
    fn regression(
        data in any_layout(2), kernel in any_kernel(), c in log_uniform(1e-3..=1e3), memory in memory_budgets(), level in simd_levels(), is_weighted: bool,
        epsilon in prop_oneof![1 => Just(0.0), 6 => log_uniform(0.01..=3.0)], nu in prop::option::of(prop_oneof![1 => Just(1.0), 6 => 0.05..1.0]),
    ) {
        let (weights, y) = (weights_if(&data, is_weighted), targets(&data));
        let svr = Svr::new().kernel(kernel).solver(Solver::Smo).c(c).memory(memory).simd(level);
        let svr = if let Some(nu) = nu { svr.nu(nu) } else { svr.epsilon(epsilon) };
        let model = svr.fit_with(&data.x, &y, FitOptions::new().sample_weights(&weights)).unwrap();

        let (machine, kernel) = (model.machine(0), &kernel_on(model.kernel(), &data.x));
        let (c, u, epsilon) = (scaled(&weights, c), coefficients(&machine, y.len()), model.epsilon().unwrap());
        let problem = testkit::Svr { kernel, y: &y, c: &c };
        let found = nu.map_or_else(|| problem.measure(&u, machine.bias(), epsilon), |nu| problem.measure_nu(&u, machine.bias(), epsilon, nu));
        // Once ν has closed the tube, both of a row's multipliers may be non-zero, which only worsens the certificate.
        assert_optimal_and_certified(&machine, found, magnitude(model.kernel(), &data.x), &c, nu.is_none() || epsilon > TOLERANCE);
        if let Some(nu) = nu {
            let values = model.predict(&data.x).unwrap();
            let [errors, support] = error_and_support_shares(&machine, values.iter().zip(&y).map(|(f, y)| (y - f).abs() - epsilon), &weights);
            prop_assert!(errors <= nu + 1e-12 && (nu <= support + 1e-12 || epsilon <= TOLERANCE), "{errors} ≤ {nu} ≤ {support}");
        }
    }

    #[test]
    fn one_class(
        data in any_layout(2), kernel in any_kernel(), nu in prop_oneof![1 => Just(1.0), 9 => 0.05..1.0], memory in memory_budgets(), level in simd_levels(), is_weighted: bool,
    ) {
        let weights = weights_if(&data, is_weighted);
        let one_class = OneClass::new().kernel(kernel).nu(nu).memory(memory).simd(level).accept_unfinished(true);
        let model = one_class.fit_with(&data.x, FitOptions::new().sample_weights(&weights)).unwrap();
        let (machine, kernel) = (model.machine(0), &kernel_on(model.kernel(), &data.x));
        let found = testkit::OneClass { kernel, c: &weights }.measure(&alphas(&machine, weights.len()), machine.bias(), nu);
        let (magnitude, total) = (magnitude(model.kernel(), &data.x), nu * weights.iter().sum::<f64>());
        if machine.stop() == Stop::Vanished {
            // A feasible α with a negligible ‖w‖ confirms it.
            prop_assert!(found.infeasibility <= 1e-9 && found.dual.abs() <= 1e-12 * magnitude * total * total);
            return Ok(());
        }
        assert_optimal_and_certified(&machine, found, magnitude, &weights, true);
        let outliers = model.predict(&data.x).unwrap().into_iter().map(|is_inlier| f64::from(!is_inlier));
        let [errors, support] = error_and_support_shares(&machine, outliers, &weights);
        prop_assert!(errors <= nu + 1e-12 && nu <= support + 1e-12, "{errors} ≤ {nu} ≤ {support}");
    }
}

#[test]
fn the_gap_counts_every_copy_of_a_row_when_nu_is_tiny() {
    for seed in 0..4 {
        let data = Dataset::generate(Shape::Separable, 40, 5, 2, 1.0, seed);
        let rows: Vec<usize> = (0..40).cycle().take(40 * 25).collect();
        let (x, y) = (pick(&data.x, &rows), pick(&data.classes, &rows));
        let model = Svc::new().kernel(Kernel::rbf(0.5)).nu(0.005).fit(&x, &y).unwrap();

        let (machine, kernel) = (model.machine(0), &kernel_on(model.kernel(), &x));
        let y = pick(&data.signs(), &rows);
        let c = vec![machine.matching_c().unwrap(); y.len()];
        let problem = testkit::Svm { kernel, y: &y, c: &c };
        let found = problem.measure_nu(&alphas(&machine, y.len()), machine.bias(), 0.005);
        assert_optimal_and_certified(&machine, found, magnitude(model.kernel(), &data.x), &c, true);
    }
}

/// In one or two dimensions the margin may collapse at any ν, so these have more.
fn five_or_more_columns() -> impl Strategy<Value = Dataset> {
    any_layout(2).prop_filter("too few columns", |data| data.x[0].len() > 4)
}

/// Fits ν-SVC, ε-SVR, ν-SVR and one-class, for the tests that compare two fits of the same problem.
fn fit_each(data: &Dataset, y: &[f64], weights: &[f64], calibrates: bool) -> [Model; 4] {
    let (options, x) = (FitOptions::new().sample_weights(weights), &data.x);
    let svc = Svc::new().nu(0.8 * nu_limit(&data.signs(), weights)).probabilities(calibrates);
    let svr = Svr::new().c(3.0).tolerance(1e-8).probabilities(calibrates);
    let one_class = OneClass::new().nu(0.37).tolerance(1e-8).probabilities(calibrates);
    [
        svc.tolerance(1e-8)
            .fit_with(x, &data.classes, FitOptions::new().sample_weights(weights))
            .unwrap()
            .to_bytes(),
        svr.fit_with(x, y, options).unwrap().to_bytes(),
        svr.nu(0.37).fit_with(x, y, options).unwrap().to_bytes(),
        one_class.fit_with(x, options).unwrap().to_bytes(),
    ]
    .map(|bytes| Model::from_bytes(&bytes.unwrap()).unwrap())
}

fn decision_values(model: &Model, x: &[Vec<f64>]) -> Vec<f64> {
    match model {
        Model::Classifier(model) => model.decision_values(x),
        Model::Regressor(model) => model.predict(x),
        Model::Detector(model) => model.decision_values(x),
        _ => unreachable!(),
    }
    .unwrap()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn nu_equals_the_matching_c(data in any_layout(2), kernel in convex_kernels(), share in 0.5..1.0) {
        let (nu, svc) = (share * unweighted_nu_limit(&data), Svc::new().kernel(kernel.clone()).solver(Solver::Smo).tolerance(1e-7));
        let outcome = svc.clone().nu(nu).fit(&data.x, &data.classes);
        let by_nu = model_or_confirmed_refusal(outcome, (&kernel, Some(nu), 1e-7), (&data.x, &data.classes, &weights_if(&data, false)))?;
        let by_c = svc.c(by_nu.machine(0).matching_c().unwrap()).fit(&data.x, &data.classes).unwrap();

        // If no support vector is free, any bias in an interval is optimal, so the biases are not compared.
        let [a, b] = [&by_nu, &by_c].map(|model| {
            model.decision_values(&data.x).unwrap().into_iter().map(|f| f - model.machine(0).bias())
        });
        let radius: f64 = [&by_nu, &by_c].map(|model| (2.0 * model.machine(0).certificate().gap().unwrap()).sqrt()).iter().sum();
        for (x, (a, b)) in data.x.iter().zip(a.zip(b)) {
            assert_close(a, b, 1e-7 + radius * reference(by_c.kernel(), x, x).sqrt());
        }
        assert_close(by_nu.machine(0).margin().unwrap() / by_c.machine(0).margin().unwrap(), 1.0, 1e-4);
    }

    #[test]
    fn weight_k_equals_k_copies_in_any_order(data in five_or_more_columns()) {
        let (y, weights) = (targets(&data), whole_weights(data.x.len()));
        let rows: Vec<usize> = repeated_rows(&weights).into_iter().rev().collect();
        let mut copies = data.clone();
        (copies.x, copies.classes) = (pick(&data.x, &rows), pick(&data.classes, &rows));

        let weighted = fit_each(&data, &y, &weights, false);
        let copied = fit_each(&copies, &pick(&y, &rows), &vec![1.0; rows.len()], false);
        for (a, b) in weighted.iter().zip(&copied) {
            assert_all_close(&decision_values(a, &data.x), &decision_values(b, &data.x), 1e-4);
        }
    }

    #[test]
    fn a_reload_loses_nothing(data in five_or_more_columns(), kernel in convex_kernels(), is_by_nu: bool) {
        let svr = Svr::new().kernel(kernel).probabilities(true);
        let svr = if is_by_nu { svr.nu(0.4) } else { svr };
        let labels: Vec<Label> = data.classes.iter().map(|&class| Label::Integer(class as i64)).collect();
        let svc = Svc::new().nu(0.8 * unweighted_nu_limit(&data)).probabilities(true);
        let observable_state = |model: &Model| {
            let particular = match model {
                Model::Classifier(model) => model.probabilities(&data.x).unwrap(),
                Model::Regressor(model) => vec![model.epsilon().unwrap(), model.laplace_scale().unwrap()],
                Model::Detector(model) => model.probabilities(&data.x).unwrap(),
                _ => unreachable!(),
            };
            format!("{:?}", (model, model.machine(0), model.kind(), model.c(), model.nu(), particular, decision_values(model, &data.x)))
        };
        for model in [
            Model::Classifier(svc.fit(&view(&data.x), &labels).unwrap()),
            Model::Regressor(svr.fit(&data.x, &targets(&data)).unwrap()),
            Model::Detector(OneClass::new().probabilities(true).fit(&data.x).unwrap()),
        ] {
            prop_assert_eq!(observable_state(&Model::from_bytes(&model.to_bytes().unwrap()).unwrap()), observable_state(&model));
        }
    }

    #[test]
    fn threads_change_no_bit_and_an_export_changes_only_rounding(data in five_or_more_columns(), calibrates: bool) {
        let [one, three] = [1, 3].map(|threads| on_threads(threads, || fit_each(&data, &targets(&data), &uneven_weights(&data), calibrates)));
        for (one, three) in one.iter().zip(three) {
            prop_assert!(one.to_bytes().unwrap() == three.to_bytes().unwrap());
            prop_assert_eq!(one.has_probabilities(), calibrates);
            // LIBSVM's format keeps the rows sparse, and so may add in another order.
            let exported = Model::from_bytes(one.to_libsvm().unwrap().as_bytes()).unwrap();
            let size = 1.0 + one.machine(0).support_vectors().map(|vector| vector.alpha()).sum::<f64>();
            let rounding = 1e-14 * size * magnitude(one.kernel(), &data.x);
            assert_all_close(&decision_values(one, &data.x), &decision_values(&exported, &data.x), rounding);
        }
    }

    #[test]
    fn custom_and_precomputed_kernels_give_the_built_in_machine(data in five_or_more_columns(), nu in 0.1..0.9) {
        let (y, rbf) = (targets(&data), Kernel::rbf(0.5));
        let gram = gram(&rbf, &data.x);
        let custom = Kernel::custom(|x, z| (-0.5 * x.squared_distance(z)).exp());
        let limit = unweighted_nu_limit(&data);
        let [built_in, others @ ..] = [(rbf, &data.x), (custom, &data.x), (Kernel::precomputed(), &gram)].map(|(kernel, x)| {
            let kernel = kernel.assume_positive_semidefinite();
            let svr = Svr::new().kernel(kernel.clone()).tolerance(1e-8);
            [
                Svc::new().kernel(kernel.clone()).nu(0.9 * limit).tolerance(1e-8).fit(x, &data.classes).unwrap().decision_values(x),
                svr.fit(x, &y).unwrap().predict(x),
                svr.nu(nu).fit(x, &y).unwrap().predict(x),
                OneClass::new().kernel(kernel).nu(nu).tolerance(1e-8).fit(x).unwrap().decision_values(x),
            ].map(Result::unwrap).concat()
        });
        others.iter().for_each(|other| assert_all_close(other, &built_in, 1e-4));
    }
}
