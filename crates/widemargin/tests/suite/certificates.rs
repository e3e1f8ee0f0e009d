//! A certificate describes the model that was saved, on the user's own rows, however badly they are scaled.

use proptest::prelude::*;
use widemargin::{
    Error, Family, FitOptions, Gamma, Kernel, Kind, Label, Loss, Model, OneClass, Solver, Spool,
    Stop, Svc, Svr,
};
use widemargin_testkit::strategies::{Shape, datasets, log_uniform, seeded};

use crate::support::checks::{coefficients, linear, targets};
use crate::support::exact::{Exact, Machine, Objective, dot, kernel_value, sum};

/// A few roundings of `f64`.
const ROUNDING: f64 = 1e-15;

/// Rows, with a label and a target for each.
#[derive(Clone, Debug)]
pub struct Table {
    pub x: Vec<Vec<f64>>,
    pub signs: Vec<f64>,
    pub targets: Vec<f64>,
}

impl Table {
    pub fn labels(&self) -> Vec<Label> {
        self.signs.iter().map(|&sign| Label::Integer(sign as i64)).collect()
    }

    /// The rows, exactly, and if `is_centred` less their mean.
    fn rows(&self, is_centred: bool) -> Vec<Vec<Exact>> {
        let mean = |j: usize| self.x.iter().map(|row| row[j]).sum::<f64>() / self.x.len() as f64;
        let value = |(j, &x): (usize, &f64)| Exact::from(x) - f64::from(is_centred) * mean(j);
        self.x.iter().map(|row| row.iter().enumerate().map(value).collect()).collect()
    }
}

fn gram(kernel: &Kernel, rows: &[Vec<Exact>]) -> Vec<Vec<Exact>> {
    rows.iter().map(|x| rows.iter().map(|z| kernel_value(kernel, x, z)).collect()).collect()
}

/// The model's objective. The hard margin's is the hinge's at a C so large that any slack would show.
fn objective(model: &Model) -> Objective {
    let (c, nu) = (model.c().unwrap_or(1.0).min(1e100), model.nu().unwrap_or(0.0));
    match (model, model.kind()) {
        (_, Kind::NuSvc) => {
            Objective::ClassesByNu { c: model.machine(0).matching_c().unwrap(), nu }
        }
        (Model::Classifier(svc), _) if svc.loss() == Some(Loss::SquaredHinge) => {
            Objective::SquaredHinge { c, has_bias: svc.has_bias().unwrap() }
        }
        (Model::Classifier(svc), _) => Objective::Hinge { c, has_bias: svc.has_bias().unwrap() },
        (Model::Regressor(svr), Kind::Svr) => {
            Objective::Tube { c, epsilon: svr.epsilon().unwrap() }
        }
        (Model::Regressor(_), _) => Objective::TubeByNu { c, nu },
        _ => Objective::OneClass { nu },
    }
}

/// The stored machine, and the rounding that one of its decision values would have on centred rows.
fn stored(model: &Model, table: &Table) -> (Machine, f64) {
    let (machine, kernel) = (model.machine(0), model.kernel());
    let (rows, centred, bias) = (table.rows(false), table.rows(true), Exact::from(machine.bias()));
    let width = if let Model::Regressor(svr) = model { svr.epsilon().unwrap_or(0.0) } else { 1.0 };
    let exactly = |values: Vec<f64>| values.into_iter().map(Exact::from).collect::<Vec<_>>();
    let largest = |sizes: &mut dyn Iterator<Item = f64>| sizes.fold(0.0, f64::max);
    if model.support_vectors().is_none() {
        let w = exactly(machine.weights().unwrap());
        let values = rows.iter().map(|x| dot(&w, x) + bias).collect();
        let size = |x: &Vec<Exact>| x.iter().zip(&w).map(|(&x, &w)| (x * w).rounded().abs()).sum();
        let size = largest(&mut centred.iter().map(size));
        return (Machine { squared_norm: dot(&w, &w), values, bias, width }, ROUNDING * size);
    }
    let exponent = kernel.gamma().filter(|_| kernel.family() == Family::Rbf).unwrap_or(0.0);
    let size = |x: &Vec<Exact>| (kernel_value(kernel, x, x) + dot(x, x) * exponent).rounded();
    let u = coefficients(&machine, rows.len());
    let size = largest(&mut centred.iter().map(size)) * u.iter().map(|u| u.abs()).sum::<f64>();
    (Machine::of_vectors(&gram(kernel, &rows), &exactly(u), bias, width), ROUNDING * size)
}

/// Saves and loads the model, and checks it against exact arithmetic on the table. Returns it as loaded.
pub fn assert_true_to_the_file(trained: &Model, table: &Table) -> Model {
    let model = Model::from_bytes(&trained.to_bytes().unwrap()).unwrap();
    assert_eq!(model.report(), trained.report());
    let (stop, certificate) = (model.machine(0).stop(), model.machine(0).certificate());
    if stop == Stop::Vanished
        || model.kind() == Kind::NuSvc && model.machine(0).matching_c().is_none()
    {
        assert_eq!((certificate.dual_objective(), certificate.gap()), (None, None));
        return model;
    }
    let is_regression = matches!(model, Model::Regressor(_));
    let y = if is_regression { &table.targets } else { &table.signs };
    let (objective, (machine, rounding)) = (objective(&model), stored(&model, table));
    let rounding =
        rounding + ROUNDING * y.iter().map(|value| (value - y[0]).abs()).fold(0.0, f64::max);
    let primal = objective.primal(y, &machine, rounding).rounded();
    let coefficient_sum: f64 =
        model.machine(0).support_vectors().map(|vector| vector.alpha()).sum();
    let allowance = |figure: f64| 1e-13 * figure.abs() + rounding * coefficient_sum;

    let is_hard = model.c() == Some(f64::INFINITY);
    if !stop.is_finished() && !is_hard {
        let ceiling = best_constant(objective, y);
        assert!(
            primal <= ceiling + allowance(ceiling),
            "{stop}: {primal:e}, and a constant has {ceiling:e}"
        );
    }
    let (Some(dual), Some(gap)) = (certificate.dual_objective(), certificate.gap()) else {
        // Rounding that is as wide as a hard margin leaves no gap to report, and must be owned up to.
        let is_hidden = is_hard
            && model.report().is_limited_by_rounding()
            && certificate.kkt_violation().is_some_and(|violation| violation >= 1.0);
        assert!(!stop.is_finished() || is_hidden, "a finished fit has a certificate");
        return model;
    };
    let is_by_smo = model.machine(0).solver() == Some(Solver::Smo);
    let is_within_goal = certificate.kkt_violation().is_none_or(|violation| violation <= 1e-3)
        && gap <= if is_by_smo { 1e-2 } else { 1e-5 } * dual.abs().max((dual + gap).abs());
    assert!(stop != Stop::Converged || is_within_goal || model.report().is_limited_by_rounding());
    assert!(!is_within_goal || !model.report().is_limited_by_rounding());
    let claim = dual + gap;
    assert!(
        primal <= claim + allowance(gap.max(dual.abs())),
        "{stop}: the primal is {primal:e}, not {claim:e}"
    );

    let has_bias = !matches!(
        objective,
        Objective::Hinge { has_bias: false, .. }
            | Objective::SquaredHinge { has_bias: false, .. }
            | Objective::OneClass { .. }
    );
    let rows = table.rows(has_bias && model.kernel().family() == Family::Linear);
    let finite =
        if is_hard { Objective::Hinge { c: 1e3 * coefficient_sum, has_bias } } else { objective };
    let oracle = finite.oracle(&gram(model.kernel(), &rows), y);
    let optimum =
        [&oracle, &machine].map(|machine| objective.primal(y, machine, -rounding).rounded());
    let optimum = optimum[0].min(optimum[1]);
    assert!(
        dual <= optimum + allowance(optimum),
        "{stop}: the dual {dual:e} is above a primal of {optimum:e}"
    );
    model
}

/// Every objective has a least constant at a label or a target, at their mean, or at the edges of a tube through them.
fn best_constant(objective: Objective, y: &[f64]) -> f64 {
    let mean = sum(y.iter().map(|&y| Exact::from(y))) * (y.len() as f64).recip();
    let candidates: Vec<(Exact, f64)> = match objective {
        Objective::Hinge { has_bias: false, .. }
        | Objective::SquaredHinge { has_bias: false, .. }
        | Objective::OneClass { .. } => vec![(0.0.into(), 0.0)],
        Objective::Tube { epsilon, .. } => y
            .iter()
            .flat_map(|&y| [-epsilon, epsilon].map(|edge| (Exact::from(y) + edge, 0.0)))
            .collect(),
        Objective::TubeByNu { .. } => {
            let tube = |a: f64, b: f64| ((Exact::from(a) + b) * 0.5, (a - b).abs() / 2.0);
            y.iter().flat_map(|&a| y.iter().map(move |&b| tube(a, b))).collect()
        }
        _ => vec![((-1.0).into(), 1.0), (mean, 1.0), (1.0.into(), 1.0)],
    };
    // A stored `b` is rounded.
    let cost = |(bias, width): (Exact, f64)| {
        let rounding = f64::EPSILON * bias.rounded().abs();
        objective.primal(y, &Machine::constant(bias, width, y.len()), -rounding).rounded()
    };
    candidates.into_iter().map(cost).fold(f64::INFINITY, f64::min)
}

/// A column's `(scale, offset)`.
fn units() -> impl Strategy<Value = (f64, f64)> {
    let offset =
        prop_oneof![Just(0.0), log_uniform(1.0..=1e12), log_uniform(1.0..=1e12).prop_map(|x| -x)];
    (prop_oneof![Just(1.0), log_uniform(1e-8..=1e9), log_uniform(1.0..=1e4)], offset)
}

fn tables() -> impl Strategy<Value = Table> {
    let all = (
        datasets(6..=24, 1..=4, 2, 1.0),
        any::<bool>(),
        [units(), units(), units(), units()],
        units(),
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

/// Mostly enough steps to finish or to stall.
fn steps() -> impl Strategy<Value = u64> {
    prop_oneof![4 => Just(3000), 1 => 0..8_u64]
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn of_the_primal_solvers(
        table in tables(), c in log_uniform(1e-3..=1e9), steps in steps(), is_squared: bool, has_bias in prop::bool::weighted(0.8),
        solver in prop::option::weighted(0.8, prop::sample::select(&[Solver::Auto, Solver::Newton, Solver::Coordinate, Solver::Subgradient][..])),
    ) {
        let loss = if is_squared { Loss::SquaredHinge } else { Loss::Hinge };
        let svc = linear().c(c).loss(loss).bias(has_bias).max_iterations(steps).accept_unfinished(true);
        let model = match solver {
            Some(solver @ Solver::Subgradient) => svc.solver(solver).epochs(50).fit(&table.x, &table.labels()),
            Some(solver) => svc.solver(solver).fit(&table.x, &table.labels()),
            None => {
                let mut spool = Spool::new().unwrap();
                spool.push(&table.x, &table.labels(), None).unwrap();
                svc.epochs(50).fit_spool(&mut spool, FitOptions::new())
            }
        };
        assert_true_to_the_file(&Model::Classifier(model.unwrap()), &table);
    }

    #[test]
    fn of_classifiers_by_smo(
        table in tables(), kernel in kernels(), c in log_uniform(1e-3..=1e9), steps in steps(), keeps: bool, form in 0..6, share in log_uniform(1e-3..=1.0),
    ) {
        let keeps = keeps && kernel.family() == Family::Linear;
        let svc = Svc::new().kernel(kernel).solver(Solver::Smo).keep_support_vectors(keeps).max_iterations(steps).accept_unfinished(true);
        let positives = table.signs.iter().filter(|&&sign| sign > 0.0).count();
        let nu = share * 2.0 * positives.min(table.x.len() - positives) as f64 / table.x.len() as f64;
        let svc = match form {
            0 => svc.hard_margin(),
            1 => svc.nu(nu),
            _ => svc.c(c).bias(form > 2),
        };
        match svc.fit(&table.x, &table.labels()) {
            // These two return no model to certify.
            Err(Error::NotSeparable(_)) => prop_assert_eq!(form, 0),
            Err(Error::MarginCollapsed) => prop_assert_eq!(form, 1),
            model => drop(assert_true_to_the_file(&Model::Classifier(model.unwrap()), &table)),
        }
    }

    #[test]
    fn of_regressions(
        table in tables(), kernel in kernels(), c in log_uniform(1e-3..=1e9), steps in steps(), keeps: bool, is_by_nu: bool, share in log_uniform(1e-3..=1.0),
    ) {
        let keeps = keeps && kernel.family() == Family::Linear;
        let svr = Svr::new().kernel(kernel).c(c).keep_support_vectors(keeps).max_iterations(steps).accept_unfinished(true);
        let svr = if is_by_nu { svr.nu(share) } else { svr.epsilon(share * (table.targets[0] - table.targets[1]).abs()) };
        assert_true_to_the_file(&Model::Regressor(svr.fit(&table.x, &table.targets).unwrap()), &table);
    }

    #[test]
    fn of_one_class(table in tables(), kernel in kernels(), nu in log_uniform(1e-3..=1.0), steps in steps(), keeps: bool) {
        let keeps = keeps && kernel.family() == Family::Linear;
        let settings = OneClass::new().kernel(kernel).nu(nu).keep_support_vectors(keeps).max_iterations(steps).accept_unfinished(true);
        assert_true_to_the_file(&Model::Detector(settings.fit(&table.x).unwrap()), &table);
    }
}
