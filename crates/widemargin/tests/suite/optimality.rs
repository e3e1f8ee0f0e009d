//! Every C-SVC fit by SMO is optimal, and its certificate is true, by the testkit's arithmetic.

use proptest::prelude::*;
use widemargin::{Features, FitOptions, Gamma, Kernel, SimdLevel, Solver, Svc};
use widemargin_testkit::strategies::{Dataset, Shape, datasets, seeded};
use widemargin_testkit::{Svm, kernels};

use crate::support::checks::{alphas, assert_all_close, assert_certified, assert_close};
use crate::support::inputs::{
    any_c, any_kernel, any_layout, linear, memory_budgets, multiclass, scaled, simd_levels,
    uneven_weights, weights_if,
};
use crate::support::reference::{kernel_on, magnitude};

/// The checks here compute `f` from α, as SMO does. The other solvers keep `w`, and `agreement` checks them.
fn smo() -> Svc {
    Svc::new().solver(Solver::Smo)
}

/// Here the cache is trimmed to the active rows, and a variable snaps to its bound just after the other rows return.
#[test]
fn a_trimmed_cache_serves_the_rows_that_return() {
    let mut data = Dataset::generate(Shape::Duplicated, 151, 137, 2, 1.0, 12973556113548250216);
    data.x.iter_mut().flatten().for_each(|x| *x = f64::from(*x as f32));
    let values: Vec<f32> = data.x.iter().flatten().map(|&x| x as f32).collect();
    let x = Features::dense(&values, 151, 137).unwrap();
    let (c, weights) = (4.984964296997764, uneven_weights(&data));
    let svc = smo().kernel(Kernel::polynomial(2, Gamma::Auto, -1.0)).c(c).memory(24_000);
    for level in SimdLevel::available() {
        for tolerance in [1e-3, 1e-6] {
            let options = FitOptions::new().sample_weights(&weights);
            let svc = svc.clone().simd(level).tolerance(tolerance);
            let model = svc.fit_with(&x, &data.classes, options).unwrap();
            let k = kernel_on(model.kernel(), &data.x);
            let (magnitude, penalties) = (magnitude(model.kernel(), &data.x), scaled(&weights, c));
            assert_certified((&model, 0), &k, magnitude, &data.classes, &penalties, tolerance);
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn two_classes(
        data in any_layout(2), kernel in any_kernel(), c in any_c(), memory in memory_budgets(), level in simd_levels(),
        is_weighted: bool, is_sparse: bool, is_f32: bool, is_tight in prop::bool::weighted(0.3),
    ) {
        let mut data = data;
        let (n, width) = (data.x.len(), data.x[0].len());
        if is_f32 {
            data.x.iter_mut().flatten().for_each(|x| *x = f64::from(*x as f32));
        }
        let (offsets, indices, values) = data.csr();
        let (dense, narrowed) = (data.x.concat(), |values: &[f64]| values.iter().map(|&x| x as f32).collect::<Vec<_>>());
        let (values_f32, dense_f32) = (narrowed(&values), narrowed(&dense));
        let x = match (is_sparse, is_f32) {
            (true, true) => Features::csr(&offsets, &indices, &values_f32, width),
            (true, false) => Features::csr(&offsets, &indices, &values, width),
            (false, true) => Features::dense(&dense_f32, n, width),
            (false, false) => Features::dense(&dense, n, width),
        }.unwrap();

        let weights = weights_if(&data, is_weighted);
        let tolerance = if is_tight { 1e-6 } else { 1e-3 };
        let svc = smo().kernel(kernel.clone()).c(c).tolerance(tolerance).memory(memory).simd(level);
        let model = svc.fit_with(&x, &data.classes, FitOptions::new().sample_weights(&weights)).unwrap();

        let (machine, k) = (model.machine(0), kernel_on(model.kernel(), &data.x));
        let penalties = scaled(&weights, c);
        let magnitude = magnitude(model.kernel(), &data.x);
        assert_certified((&model, 0), &k, magnitude, &data.classes, &penalties, tolerance);
        prop_assert_eq!(machine.certificate().gap().is_some(), kernel.is_positive_semidefinite());
        prop_assert!(machine.margin().is_none() || kernel.is_positive_semidefinite());

        let alpha = alphas(&machine, n);
        let expected = Svm { kernel: &k, y: &data.signs(), c: &penalties }.decision_values(&alpha, machine.bias());
        let rounding = 1e-14 * (1.0 + alpha.iter().sum::<f64>() * magnitude);
        assert_all_close(&model.decision_values(&x).unwrap(), &expected, rounding);
        assert_close(model.decision_values_one(&x.row(n - 1)).unwrap()[0], expected[n - 1], rounding);
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn many_classes_with_class_weights(data in any_layout(4), kernel in any_kernel(), c in any_c(), is_ovr: bool) {
        let weights = uneven_weights(&data);
        let options = FitOptions::new().sample_weights(&weights).class_weights(&[(2, 0.5)]).balanced();
        let model = smo().kernel(kernel).c(c).multiclass(multiclass(is_ovr)).fit_with(&data.x, &data.classes, options).unwrap();
        prop_assert_eq!(model.machines().len(), if is_ovr { 4 } else { 6 });

        let totals = [0, 1, 2, 3].map(|class| weights.iter().zip(&data.classes).filter(|(_, k)| **k == class).map(|(w, _)| w).sum::<f64>());
        let factor = |class: usize| c * (totals.iter().sum::<f64>() / 4.0 / totals[class]) * if class == 2 { 0.5 } else { 1.0 };
        let penalties: Vec<f64> = weights.iter().zip(&data.classes).map(|(weight, &class)| factor(class) * weight).collect();
        for machine in 0..model.machines().len() {
            let k = kernel_on(model.kernel(), &data.x);
            assert_certified((&model, machine), &k, magnitude(model.kernel(), &data.x), &data.classes, &penalties, 1e-3);
        }
    }

    #[test]
    fn custom_and_precomputed_kernels(data in datasets(70..=200, 2..=6, 2, 1.0), c in any_c(), memory in memory_budgets(), is_declared_convex: bool) {
        let n = data.x.len();
        let k = |i: usize, j: usize| 1.0 / (1.0 + data.x[i].iter().zip(&data.x[j]).map(|(x, z)| (x - z).powi(2)).sum::<f64>());
        let custom = Kernel::custom(|x, z| 1.0 / (1.0 + x.squared_distance(z)));
        let (stored, rows) = ((0..n * n).map(|at| k(at / n, at % n)).collect::<Vec<_>>(), data.x.concat());
        for (kernel, x) in [
            (custom, Features::dense(&rows, n, data.x[0].len())),
            (Kernel::precomputed(), Features::dense(&stored, n, n)),
            (Kernel::precomputed(), Features::from_fn(n, n, &k)),
        ] {
            let (kernel, x) = (if is_declared_convex { kernel.assume_positive_semidefinite() } else { kernel }, x.unwrap());
            let model = smo().kernel(kernel).c(c).memory(memory).fit(&x, &data.classes).unwrap();
            let machine = model.machine(0);
            assert_certified((&model, 0), &k, 1.0, &data.classes, &vec![c; n], 1e-3);
            prop_assert_eq!(machine.certificate().primal_objective().is_some(), is_declared_convex);
            let expected = Svm { kernel: &k, y: &data.signs(), c: &vec![c; n] }.decision_values(&alphas(&machine, n), machine.bias());
            assert_all_close(&model.decision_values(&x).unwrap(), &expected, 1e-11 * (1.0 + c));
        }
    }

    #[test]
    fn linear_weights_give_the_decision_function_and_the_margin(data in any_layout(2)) {
        let model = linear().fit(&data.x, &data.classes).unwrap();
        let (machine, w) = (model.machine(0), model.machine(0).weights().unwrap());
        for (x, value) in data.x.iter().zip(model.decision_values(&data.x).unwrap()) {
            assert_close(kernels::linear(&w, x) + machine.bias(), value, 1e-9);
        }
        assert_close(kernels::linear(&w, &w), machine.margin().map_or(0.0, |margin| (2.0 / margin).powi(2)), 1e-8);
    }
}
