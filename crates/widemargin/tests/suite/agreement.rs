//! All the solvers of a linear problem, primal and dual, reach the same machine.

use proptest::prelude::*;
use widemargin::{FitOptions, Role, Solver, Svc};
use widemargin_testkit::Linear;
use widemargin_testkit::kernels::linear as dot;
use widemargin_testkit::strategies::{Dataset, Shape, log_uniform, seeded};

use crate::support::checks::{
    alphas, assert_all_close, assert_close, assert_consistent, dual_primal_weights,
};
use crate::support::inputs::{
    any_layout, linear, multiclass, pick, repeated_rows, scaled, whole_weights,
};

fn tight(solver: Solver) -> Svc {
    linear().solver(solver).gap(1e-7)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn all_solvers_agree(data in any_layout(2), c in log_uniform(1e-3..=1.0), has_bias in prop::bool::weighted(0.8), is_weighted: bool) {
        let (n, y) = (data.x.len(), data.signs());
        let weights = if is_weighted { whole_weights(n) } else { vec![1.0; n] };
        let fit = |svc: Svc| svc.c(c).bias(has_bias).fit_with(&data.x, &data.classes, FitOptions::new().sample_weights(&weights)).unwrap();
        let mut models = Vec::from([Solver::Auto, Solver::Smo, Solver::Newton, Solver::Coordinate].map(|solver| fit(tight(solver))));

        let penalties = scaled(&weights, c);
        let oracle = Linear { x: &data.x, y: &y, c: &penalties, is_squared: false, has_bias };
        let optimum = dual_primal_weights(&models[0], 0).1;
        for model in &models {
            let (w, alpha) = (model.machine(0).weights().unwrap(), alphas(&model.machine(0), n));
            assert_close(oracle.objective(&w, model.machine(0).bias()), optimum, 1e-6 * optimum);
            let size: f64 = data.x.iter().zip(&alpha).map(|(x, alpha)| alpha * dot(x, x).sqrt()).sum();
            assert_all_close(&w, &oracle.weights(&alpha), 1e-9 * size);
            // Complementary slackness, as `explain` shows it.
            for placement in model.explain(&data.x, &data.classes).unwrap() {
                let (alpha, most) = (alpha[placement.row()], penalties[placement.row()]);
                let is_complementary = match placement.role() {
                    Role::Outside => alpha == 0.0,
                    Role::Edge => true,
                    Role::Inside | Role::Misclassified => alpha == most,
                };
                prop_assert!(is_complementary, "{placement:?} with α = {alpha}");
            }
        }

        models.extend([2, 3000].map(|epochs| fit(linear().solver(Solver::Subgradient).epochs(epochs))));
        models.iter().for_each(|a| models.iter().for_each(|b| assert_consistent(a, b)));
        let excess = dual_primal_weights(&models[5], 0).1 / optimum - 1.0;
        prop_assert!(excess <= if data.shape == Shape::BadlyScaled { 0.1 } else { 0.005 }, "{excess}");
    }

    #[test]
    fn newton_and_smo_agree_at_any_c_and_for_several_classes(data in any_layout(3), c in log_uniform(1e-3..=1e4), is_ovr: bool) {
        let [smo, newton] = [Solver::Smo, Solver::Newton].map(|solver| tight(solver).c(c).multiclass(multiclass(is_ovr)).fit(&data.x, &data.classes).unwrap());
        assert_consistent(&smo, &newton);
        (0..3).for_each(|k| assert_close(dual_primal_weights(&smo, k).1 / dual_primal_weights(&newton, k).1, 1.0, 1e-6));
        for (machine, f) in newton.machines().zip(newton.decision_values_one(&data.x[0]).unwrap()) {
            assert_close(dot(&machine.weights().unwrap(), &data.x[0]) + machine.bias(), f, 1e-10);
        }
    }

    #[test]
    fn weight_k_is_k_copies_for_every_solver(data in any_layout(2), c in log_uniform(1e-3..=0.3)) {
        let weights = whole_weights(data.x.len());
        let copies = repeated_rows(&weights);
        let (x, y) = (pick(&data.x, &copies), pick(&data.classes, &copies));
        for svc in [tight(Solver::Newton), tight(Solver::Coordinate), linear().solver(Solver::Subgradient).epochs(200)] {
            let (svc, options) = (svc.c(c), FitOptions::new().balanced());
            assert_consistent(&svc.fit_with(&x, &y, options).unwrap(), &svc.fit_with(&data.x, &data.classes, options.sample_weights(&weights)).unwrap());
        }
    }
}

#[test]
fn a_constant_column_changes_nothing_however_large() {
    let data = Dataset::generate(Shape::Overlapping, 200, 4, 2, 1.0, 1);
    let plain = tight(Solver::Newton).fit(&data.x, &data.classes).unwrap();
    let with_timestamp: Vec<Vec<f64>> =
        data.x.iter().map(|row| [row, &[1.7e9][..]].concat()).collect();
    for solver in [Solver::Smo, Solver::Newton, Solver::Coordinate] {
        let model = tight(solver).fit(&with_timestamp, &data.classes).unwrap();
        assert_consistent(&plain, &model);
        assert_eq!(model.predict(&with_timestamp).unwrap(), plain.predict(&data.x).unwrap());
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
        assert_all_close(&direction(solver, 1e-11), &expected, 0.02 * size);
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
    assert_close(
        dual_primal_weights(&stretched, 0).1 / dual_primal_weights(&plain, 0).1,
        1.0,
        2e-5,
    );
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
