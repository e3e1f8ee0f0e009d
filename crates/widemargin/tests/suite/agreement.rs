//! The primal and the dual reach the same machine.

use proptest::prelude::*;
use widemargin::{Classifier, FitOptions, Multiclass, Role, Solver, Svc};
use widemargin_testkit::kernels::linear as dot;
use widemargin_testkit::strategies::{Dataset, Shape, log_uniform, seeded};
use widemargin_testkit::{Linear, kernels};

use crate::support::checks::{alphas, any_layout, assert_close, linear};

/// The dual and the primal objective, and `w`.
fn figures(model: &Classifier<usize>, machine: usize) -> (f64, f64, Vec<f64>) {
    let (machine, certificate) = (model.machine(machine), model.machine(machine).certificate());
    (
        certificate.dual_objective().unwrap(),
        certificate.primal_objective().unwrap(),
        machine.weights().unwrap(),
    )
}

/// Each is at least the other's lower bound, and `‖w − w*‖² ≤ 2 · gap` for both.
#[track_caller]
pub fn assert_consistent(a: &Classifier<usize>, b: &Classifier<usize>) {
    for machine in 0..a.machines().len() {
        let ((low_a, high_a, w_a), (low_b, high_b, w_b)) =
            (figures(a, machine), figures(b, machine));
        let rounding = 1e-11 * high_a;
        assert!(low_a <= high_b + rounding && low_b <= high_a + rounding, "{a:?} {b:?}");
        let distance = w_a.iter().zip(w_b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt();
        let allowed =
            (2.0 * (high_a - low_a + rounding)).sqrt() + (2.0 * (high_b - low_b + rounding)).sqrt();
        assert!(distance <= allowed, "‖w − w′‖ = {distance}, and the gaps allow {allowed}");
    }
}

fn exact(solver: Solver) -> Svc {
    linear().solver(solver).gap(1e-7)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn all_solvers_agree(data in any_layout(2), c in log_uniform(1e-3..=1.0), has_bias in prop::bool::weighted(0.8), is_weighted: bool) {
        let (n, y) = (data.x.len(), data.signs());
        let weights: Vec<f64> = (0..n).map(|i| if is_weighted { ((i + 1) % 4) as f64 } else { 1.0 }).collect();
        let fit = |svc: Svc| svc.c(c).bias(has_bias).fit_with(&data.x, &data.classes, FitOptions::new().sample_weights(&weights)).unwrap();
        let mut models = Vec::from([Solver::Auto, Solver::Smo, Solver::Newton, Solver::Coordinate].map(|solver| fit(exact(solver))));

        let penalties: Vec<f64> = weights.iter().map(|weight| c * weight).collect();
        let oracle = Linear { x: &data.x, y: &y, c: &penalties, is_squared: false, has_bias };
        let optimum = figures(&models[0], 0).1;
        for model in &models {
            let (w, alpha) = (model.machine(0).weights().unwrap(), alphas(&model.machine(0), n));
            assert_close(oracle.objective(&w, model.machine(0).bias()), optimum, 1e-6 * optimum);
            let size: f64 = data.x.iter().zip(&alpha).map(|(x, alpha)| alpha * dot(x, x).sqrt()).sum();
            w.iter().zip(oracle.weights(&alpha)).for_each(|(&w, u)| assert_close(w, u, 1e-9 * size));
            // Complementary slackness, as `explain` shows it.
            for placement in model.explain(&data.x, &data.classes).unwrap() {
                let (alpha, most) = (alpha[placement.row()], penalties[placement.row()]);
                let is_slack = match placement.role() {
                    Role::Outside => alpha == 0.0,
                    Role::Edge => true,
                    Role::Inside | Role::Misclassified => alpha == most,
                };
                prop_assert!(is_slack, "{placement:?} with α = {alpha}");
            }
        }

        models.extend([2, 3000].map(|epochs| fit(linear().solver(Solver::Subgradient).epochs(epochs))));
        models.iter().for_each(|a| models.iter().for_each(|b| assert_consistent(a, b)));
        let excess = figures(&models[5], 0).1 / optimum - 1.0;
        prop_assert!(excess <= if data.shape == Shape::BadlyScaled { 0.1 } else { 0.005 }, "{excess}");
    }

    #[test]
    fn newton_and_smo_agree_at_any_c_and_for_several_classes(data in any_layout(3), c in log_uniform(1e-3..=1e4), is_ovr: bool) {
        let scheme = if is_ovr { Multiclass::OneVsRest } else { Multiclass::OneVsOne };
        let [smo, newton] = [Solver::Smo, Solver::Newton].map(|solver| exact(solver).c(c).multiclass(scheme).fit(&data.x, &data.classes).unwrap());
        assert_consistent(&smo, &newton);
        (0..3).for_each(|k| assert_close(figures(&smo, k).1 / figures(&newton, k).1, 1.0, 1e-6));
        for (machine, f) in newton.machines().zip(newton.decision_values_one(&data.x[0]).unwrap()) {
            assert_close(kernels::linear(&machine.weights().unwrap(), &data.x[0]) + machine.bias(), f, 1e-10);
        }
    }

    #[test]
    fn weight_k_is_k_copies_for_every_solver(data in any_layout(2), c in log_uniform(1e-3..=0.3)) {
        let copies = |i: usize| (i + 1) % 4;
        let weights: Vec<f64> = (0..data.x.len()).map(|i| copies(i) as f64).collect();
        let (x, y): (Vec<_>, Vec<_>) = (0..data.x.len()).flat_map(|i| vec![(data.x[i].clone(), data.classes[i]); copies(i)]).unzip();
        for svc in [exact(Solver::Newton), exact(Solver::Coordinate), linear().solver(Solver::Subgradient).epochs(200)] {
            let (svc, options) = (svc.c(c), FitOptions::new().balanced());
            assert_consistent(&svc.fit_with(&x, &y, options).unwrap(), &svc.fit_with(&data.x, &data.classes, options.sample_weights(&weights)).unwrap());
        }
    }
}

#[test]
fn a_constant_column_changes_nothing_however_large() {
    let data = Dataset::generate(Shape::Overlapping, 200, 4, 2, 1.0, 1);
    let plain = exact(Solver::Newton).fit(&data.x, &data.classes).unwrap();
    let stamped: Vec<Vec<f64>> = data.x.iter().map(|row| [row, &[1.7e9][..]].concat()).collect();
    for solver in [Solver::Smo, Solver::Newton, Solver::Coordinate] {
        let model = exact(solver).fit(&stamped, &data.classes).unwrap();
        assert_consistent(&plain, &model);
        assert_eq!(model.predict(&stamped).unwrap(), plain.predict(&data.x).unwrap());
    }
}

#[test]
fn a_tiny_c_is_solved_as_well_as_any_other() {
    let data = Dataset::generate(Shape::Unbalanced, 300, 4, 2, 1.0, 1);
    let direction = |solver, c: f64| {
        let w = linear()
            .solver(solver)
            .c(c)
            .fit(&data.x, &data.classes)
            .unwrap()
            .machine(0)
            .weights()
            .unwrap();
        w.into_iter().map(|w| w / c).collect::<Vec<_>>()
    };
    // Below some C, w is proportional to it.
    let expected = direction(Solver::Smo, 1e-5);
    for solver in [Solver::Newton, Solver::Coordinate] {
        let size = dot(&expected, &expected).sqrt();
        direction(solver, 1e-11)
            .into_iter()
            .zip(&expected)
            .for_each(|(found, &expected)| assert_close(found, expected, 0.02 * size));
    }
}

#[test]
fn auto_is_not_defeated_by_a_huge_c_or_by_units() {
    let wide = Dataset::generate(Shape::Overlapping, 60, 2000, 2, 1.0, 1);
    let hard = linear().hard_margin().gap(1e-7).fit(&wide.x, &wide.classes).unwrap();
    assert_consistent(&hard, &linear().c(1e13).fit(&wide.x, &wide.classes).unwrap());

    let mut tall = Dataset::generate(Shape::Overlapping, 500, 5, 2, 1.0, 1);
    let plain = linear().c(1e6).fit(&tall.x, &tall.classes).unwrap();
    tall.x.iter_mut().for_each(|row| row[0] *= 1e7);
    let stretched = linear().c(1e6).fit(&tall.x, &tall.classes).unwrap();
    assert_close(figures(&stretched, 0).1 / figures(&plain, 0).1, 1.0, 2e-5);
}

#[test]
fn a_linear_model_keeps_no_rows() {
    let data = Dataset::generate(Shape::Overlapping, 500, 100, 2, 1.0, 1);
    for solver in [Solver::Smo, Solver::Newton] {
        let model = linear().solver(solver).fit(&data.x, &data.classes).unwrap();
        assert!(model.support_vectors().is_none() && model.support_rows().len() > 100);
        assert!(
            model.to_bytes().unwrap().len() < 2000 + 12 * 100 + 20 * model.support_rows().len()
        );
    }
}
