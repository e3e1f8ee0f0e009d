//! A certificate is true of the saved model on the caller's own rows, however badly those are scaled.

use proptest::prelude::*;
use widemargin::{
    Error, Family, FitOptions, Gamma, Kernel, Loss, Model, OneClass, Solver, Spool, Svc, Svr,
    Witness,
};
use widemargin_testkit::strategies::{Shape, datasets, log_uniform, seeded};

use crate::support::checks::assert_witness;
use crate::support::exact::Exact;
use crate::support::inputs::{linear, targets, view};
use crate::support::refusals::{ReducedHulls, SMALLEST_MARGIN};
use crate::support::saved_model::{Table, assert_true_to_the_file, exact_gram};

fn scale_and_offset() -> impl Strategy<Value = (f64, f64)> {
    let offset =
        prop_oneof![Just(0.0), log_uniform(1.0..=1e12), log_uniform(1.0..=1e12).prop_map(|x| -x)];
    (prop_oneof![Just(1.0), log_uniform(1e-8..=1e9), log_uniform(1.0..=1e4)], offset)
}

fn tables() -> impl Strategy<Value = Table> {
    let all = (
        datasets(6..=24, 1..=4, 2, 1.0),
        any::<bool>(),
        [scale_and_offset(), scale_and_offset(), scale_and_offset(), scale_and_offset()],
        scale_and_offset(),
    );
    all.prop_map(|(data, is_uniform, columns, (scale, offset))| {
        let convert = |(j, x): (usize, &f64)| {
            let (scale, offset) = columns[if is_uniform { 0 } else { j }];
            scale * x + offset
        };
        let x = data.x.iter().map(|row| row.iter().enumerate().map(convert).collect()).collect();
        // A separable set has targets that a line fits within the tube.
        let straight = || data.x.iter().map(|row| row[0]).collect();
        let targets: Vec<f64> =
            if data.shape == Shape::Separable { straight() } else { targets(&data) };
        Table {
            x,
            signs: data.signs(),
            targets: targets.iter().map(|y| scale * y + offset).collect(),
        }
    })
}

fn kernels() -> impl Strategy<Value = Kernel> {
    prop_oneof![
        3 => Just(Kernel::linear()),
        1 => Just(Kernel::default()),
        2 => (2..=4_u32, prop_oneof![Just(0.0), Just(1.0)]).prop_map(|(degree, coef0)| Kernel::polynomial(degree, Gamma::Auto, coef0)),
    ]
}

/// An iteration limit. Most fits get enough to finish or to stall, and the rest are cut short.
fn iteration_limits() -> impl Strategy<Value = u64> {
    prop_oneof![4 => Just(3000), 1 => 0..8_u64]
}

/// The exact kernel matrix, and about how far off a squared distance in feature space is in `f64`. Under the linear
/// and the RBF kernel the solver centres the rows, so only a polynomial's rounding grows with their offset.
fn gram_and_rounding(kernel: &Kernel, table: &Table) -> (Vec<Vec<Exact>>, f64) {
    let kernel = kernel.fitted(&table.x, None).unwrap();
    let gram = exact_gram(&kernel, &table.exact_rows(kernel.family() != Family::Polynomial));
    let largest = (0..gram.len()).map(|i| gram[i][i].rounded()).fold(0.0, f64::max);
    (gram, 16.0 * f64::EPSILON * f64::from(kernel.degree().unwrap_or(1)) * largest)
}

fn assert_not_separable(witness: &Witness, kernel: &Kernel, table: &Table) {
    let (gram, _) = gram_and_rounding(kernel, table);
    assert_witness(witness, &|i, j| gram[i][j].rounded(), &table.signs, SMALLEST_MARGIN);
}

fn assert_collapsed(nu: f64, kernel: &Kernel, table: &Table) {
    let ((k, rounding), y) = (gram_and_rounding(kernel, table), &table.signs);
    let squared_distance =
        |i: usize, j: usize| ((k[i][i] - k[i][j]) + (k[j][j] - k[i][j])).rounded();
    let hulls = ReducedHulls::new(&squared_distance, y, &vec![1.0; y.len()], nu, true);
    assert!(hulls.are_within_smallest_margin(rounding), "the margin has not collapsed");
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn certificates_are_true_for_the_primal_solvers(
        table in tables(), c in log_uniform(1e-3..=1e9), iterations in iteration_limits(), is_squared: bool, has_bias in prop::bool::weighted(0.8),
        solver in prop::option::weighted(0.8, prop::sample::select(&[Solver::Auto, Solver::Newton, Solver::Coordinate, Solver::Subgradient][..])),
    ) {
        let loss = if is_squared { Loss::SquaredHinge } else { Loss::Hinge };
        let svc = linear().c(c).loss(loss).bias(has_bias).max_iterations(iterations).accept_unfinished(true);
        let model = match solver {
            Some(solver @ Solver::Subgradient) => svc.solver(solver).epochs(50).fit(&view(&table.x), &table.labels()),
            Some(solver) => svc.solver(solver).fit(&view(&table.x), &table.labels()),
            None => {
                let mut spool = Spool::new().unwrap();
                spool.push(&view(&table.x), &table.labels(), None).unwrap();
                svc.epochs(50).fit_spool(&mut spool, FitOptions::new())
            }
        };
        assert_true_to_the_file(&Model::Classifier(model.unwrap()), &table);
    }

    #[test]
    fn certificates_are_true_for_classifiers_by_smo(
        table in tables(), kernel in kernels(), c in log_uniform(1e-3..=1e9), iterations in iteration_limits(), keeps_vectors: bool, form in 0..6, share in log_uniform(1e-3..=1.0),
    ) {
        let keeps_vectors = keeps_vectors && kernel.family() == Family::Linear;
        let svc = Svc::new().kernel(kernel.clone()).solver(Solver::Smo).keep_support_vectors(keeps_vectors).max_iterations(iterations).accept_unfinished(true);
        let positives = table.signs.iter().filter(|&&sign| sign > 0.0).count();
        let nu = share * 2.0 * positives.min(table.x.len() - positives) as f64 / table.x.len() as f64;
        let svc = match form {
            0 => svc.hard_margin(),
            1 => svc.nu(nu),
            _ => svc.c(c).bias(form > 2),
        };
        match svc.fit(&view(&table.x), &table.labels()) {
            Err(Error::NotSeparable(witness)) if form == 0 => assert_not_separable(&witness, &kernel, &table),
            Err(Error::MarginCollapsed) if form == 1 => assert_collapsed(nu, &kernel, &table),
            model => drop(assert_true_to_the_file(&Model::Classifier(model.unwrap()), &table)),
        }
    }

    #[test]
    fn certificates_are_true_for_regressions(
        table in tables(), kernel in kernels(), c in log_uniform(1e-3..=1e9), iterations in iteration_limits(), keeps_vectors: bool, is_by_nu: bool, share in log_uniform(1e-3..=1.0),
    ) {
        let keeps_vectors = keeps_vectors && kernel.family() == Family::Linear;
        let svr = Svr::new().kernel(kernel).c(c).keep_support_vectors(keeps_vectors).max_iterations(iterations).accept_unfinished(true);
        let svr = if is_by_nu { svr.nu(share) } else { svr.epsilon(share * (table.targets[0] - table.targets[1]).abs()) };
        assert_true_to_the_file(&Model::Regressor(svr.fit(&table.x, &table.targets).unwrap()), &table);
    }

    #[test]
    fn certificates_are_true_for_one_class(table in tables(), kernel in kernels(), nu in log_uniform(1e-3..=1.0), iterations in iteration_limits(), keeps_vectors: bool) {
        let keeps_vectors = keeps_vectors && kernel.family() == Family::Linear;
        let settings = OneClass::new().kernel(kernel).nu(nu).keep_support_vectors(keeps_vectors).max_iterations(iterations).accept_unfinished(true);
        assert_true_to_the_file(&Model::Detector(settings.fit(&table.x).unwrap()), &table);
    }
}
