//! Checks a saved model's certificate in double-double arithmetic.

use widemargin::{Family, Kernel, Kind, Label, Loss, Model, Solver, Stop};

use super::checks::{assert_close, coefficients};
use super::exact::{Exact, ExactMachine, Objective, dot, kernel_value, sum};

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

    /// The rows in double-double, with their mean subtracted if `is_centred`.
    pub fn exact_rows(&self, is_centred: bool) -> Vec<Vec<Exact>> {
        let mean = |j: usize| self.x.iter().map(|row| row[j]).sum::<f64>() / self.x.len() as f64;
        let value = |(j, &x): (usize, &f64)| Exact::from(x) - f64::from(is_centred) * mean(j);
        self.x.iter().map(|row| row.iter().enumerate().map(value).collect()).collect()
    }
}

pub fn exact_gram(kernel: &Kernel, rows: &[Vec<Exact>]) -> Vec<Vec<Exact>> {
    rows.iter().map(|x| rows.iter().map(|z| kernel_value(kernel, x, z)).collect()).collect()
}

/// The model's objective. For the hard margin it is the hinge loss, at a C so large that any slack would show.
fn objective(model: &Model) -> Objective {
    let (c, nu) = (model.c().unwrap_or(1.0).min(1e100), model.nu().unwrap_or(0.0));
    match (model, model.kind()) {
        (_, Kind::NuSvc) => Objective::NuSvc { c: model.machine(0).matching_c().unwrap(), nu },
        (Model::Classifier(svc), _) if svc.loss() == Some(Loss::SquaredHinge) => {
            Objective::SquaredHinge { c, has_bias: svc.has_bias().unwrap() }
        }
        (Model::Classifier(svc), _) => Objective::Hinge { c, has_bias: svc.has_bias().unwrap() },
        (Model::Regressor(svr), Kind::Svr) => Objective::Svr { c, epsilon: svr.epsilon().unwrap() },
        (Model::Regressor(_), _) => Objective::NuSvr { c, nu },
        _ => Objective::OneClass { nu },
    }
}

/// The stored machine, and the rounding that one of its decision values would have on centred rows.
fn stored(model: &Model, table: &Table) -> (ExactMachine, f64) {
    let (machine, kernel) = (model.machine(0), model.kernel());
    let (rows, centred, bias) =
        (table.exact_rows(false), table.exact_rows(true), Exact::from(machine.bias()));
    let width = if let Model::Regressor(svr) = model { svr.epsilon().unwrap_or(0.0) } else { 1.0 };
    let exactly = |values: Vec<f64>| values.into_iter().map(Exact::from).collect::<Vec<_>>();
    let largest = |sizes: &mut dyn Iterator<Item = f64>| sizes.fold(0.0, f64::max);
    if model.support_vectors().is_none() {
        let w = exactly(machine.weights().unwrap());
        let values = rows.iter().map(|x| dot(&w, x) + bias).collect();
        let size = |x: &Vec<Exact>| x.iter().zip(&w).map(|(&x, &w)| (x * w).rounded().abs()).sum();
        let size = largest(&mut centred.iter().map(size));
        return (ExactMachine { squared_norm: dot(&w, &w), values, bias, width }, ROUNDING * size);
    }
    let exponent = kernel.gamma().filter(|_| kernel.family() == Family::Rbf).unwrap_or(0.0);
    let size = |x: &Vec<Exact>| (kernel_value(kernel, x, x) + dot(x, x) * exponent).rounded();
    let u = coefficients(&machine, rows.len());
    let size = largest(&mut centred.iter().map(size)) * u.iter().map(|u| u.abs()).sum::<f64>();
    (
        ExactMachine::of_vectors(&exact_gram(kernel, &rows), &exactly(u), bias, width),
        ROUNDING * size,
    )
}

/// Saves and loads the model, and checks it against exact arithmetic on the table. Returns it as loaded.
pub fn assert_true_to_the_file(trained: &Model, table: &Table) -> Model {
    let model = Model::from_bytes(&trained.to_bytes().unwrap()).unwrap();
    assert_eq!(model.report(), trained.report());
    let (stop, certificate) = (model.machine(0).stop(), model.machine(0).certificate());
    // Neither a one-class `w` that has vanished nor a ν-SVC that stopped before it had a margin has any figures.
    let lacks_margin = model.kind() == Kind::NuSvc && model.machine(0).matching_c().is_none();
    if stop == Stop::Vanished || lacks_margin {
        if lacks_margin {
            assert!(!stop.is_finished(), "a finished ν-SVC has a matching C");
        } else {
            assert_vanished(&model, table);
        }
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
        // If rounding is as wide as the hard margin, there is no gap to report, and the report must say why.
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
    let rows = table.exact_rows(has_bias && model.kernel().family() == Family::Linear);
    let finite =
        if is_hard { Objective::Hinge { c: 1e3 * coefficient_sum, has_bias } } else { objective };
    let oracle = finite.oracle(&exact_gram(model.kernel(), &rows), y);
    let optimum =
        [&oracle, &machine].map(|machine| objective.primal(y, machine, -rounding).rounded());
    let optimum = optimum[0].min(optimum[1]);
    assert!(
        dual <= optimum + allowance(optimum),
        "{stop}: the dual {dual:e} is above a primal of {optimum:e}"
    );
    model
}

/// Checks that a one-class model's α is feasible, and that its `w` is a millionth of its terms or less.
fn assert_vanished(model: &Model, table: &Table) {
    let gram = exact_gram(model.kernel(), &table.exact_rows(false));
    let alpha = coefficients(&model.machine(0), gram.len());
    let total = model.nu().unwrap() * gram.len() as f64;
    assert!(alpha.iter().all(|alpha| (0.0..=1.0).contains(alpha)));
    assert_close(alpha.iter().sum(), total, 1e-9 * total);

    let terms: f64 = (0..gram.len()).map(|i| alpha[i] * gram[i][i].rounded().sqrt()).sum();
    let alpha: Vec<Exact> = alpha.into_iter().map(Exact::from).collect();
    let square = ExactMachine::of_vectors(&gram, &alpha, 0.0.into(), 0.0).squared_norm.rounded();
    assert!(square <= 1.01e-12 * terms * terms, "‖w‖² = {square:e} from terms of {terms:e}");
}

/// The least objective of any constant `f`. It is reached at a label or a target, at their mean, or where the edges
/// of the tube pass through targets.
fn best_constant(objective: Objective, y: &[f64]) -> f64 {
    let mean = sum(y.iter().map(|&y| Exact::from(y))) * (y.len() as f64).recip();
    let candidates: Vec<(Exact, f64)> = match objective {
        Objective::Hinge { has_bias: false, .. }
        | Objective::SquaredHinge { has_bias: false, .. }
        | Objective::OneClass { .. } => vec![(0.0.into(), 0.0)],
        Objective::Svr { epsilon, .. } => y
            .iter()
            .flat_map(|&y| [-epsilon, epsilon].map(|edge| (Exact::from(y) + edge, 0.0)))
            .collect(),
        Objective::NuSvr { .. } => {
            let tube = |a: f64, b: f64| ((Exact::from(a) + b) * 0.5, (a - b).abs() / 2.0);
            y.iter().flat_map(|&a| y.iter().map(move |&b| tube(a, b))).collect()
        }
        _ => vec![((-1.0).into(), 1.0), (mean, 1.0), (1.0.into(), 1.0)],
    };
    // A stored `b` is rounded.
    let cost = |(bias, width): (Exact, f64)| {
        let rounding = f64::EPSILON * bias.rounded().abs();
        objective.primal(y, &ExactMachine::constant(bias, width, y.len()), -rounding).rounded()
    };
    candidates.into_iter().map(cost).fold(f64::INFINITY, f64::min)
}
