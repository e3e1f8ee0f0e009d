//! Assertions on a fit, by the testkit's arithmetic.

use widemargin::{Classifier, Machine, SupportVector, Witness};
use widemargin_testkit::{Limits, Measures, Svm, hull_distance};

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance:e} of {expected}"
    );
}

#[track_caller]
pub fn assert_all_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (&found, &expected) in found.iter().zip(expected) {
        assert_close(found, expected, tolerance);
    }
}

/// A machine's coefficient for every row.
pub fn coefficients(machine: &Machine<'_>, rows: usize) -> Vec<f64> {
    per_row(machine, rows, SupportVector::coefficient)
}

/// A machine's `α` for every row.
pub fn alphas(machine: &Machine<'_>, rows: usize) -> Vec<f64> {
    per_row(machine, rows, SupportVector::alpha)
}

fn per_row(machine: &Machine<'_>, rows: usize, figure: fn(SupportVector) -> f64) -> Vec<f64> {
    let mut figures = vec![0.0; rows];
    machine.support_vectors().for_each(|vector| figures[vector.row()] = figure(vector));
    figures
}

/// Checks a machine's optimality and its certificate against the testkit, and returns the testkit's measures.
/// `c` has each row's penalty, whether or not the machine trains on that row.
pub fn assert_certified<L: PartialEq>(
    (model, index): (&Classifier<L>, usize),
    kernel: &dyn Fn(usize, usize) -> f64,
    magnitude: f64,
    labels: &[L],
    c: &[f64],
    tolerance: f64,
) -> Measures {
    let (machine, (negative, positive)) = (&model.machine(index), model.sides(index));
    let takes_part = |label| label == positive || negative.is_none_or(|class| class == label);
    let y: Vec<f64> =
        labels.iter().map(|label| if label == positive { 1.0 } else { -1.0 }).collect();
    let c: Vec<f64> =
        labels.iter().zip(c).map(|(label, &c)| if takes_part(label) { c } else { 0.0 }).collect();
    let alpha = alphas(machine, y.len());
    assert!(machine.support_vectors().all(|vector| vector.coefficient() * y[vector.row()] > 0.0));
    let found = Svm { kernel, y: &y, c: &c }.measure(&alpha, machine.bias());

    // Summing a decision value's terms in another order can change it by this much.
    let alpha_sum: f64 = alpha.iter().sum();
    let rounding = 1e-15 * ((y.len() as f64).sqrt() + alpha_sum * magnitude);
    found.check(Limits::new(tolerance + rounding)).unwrap();
    let certificate = machine.certificate();
    assert_close(certificate.kkt_violation().unwrap(), found.stationarity, rounding);
    if let Some(dual) = certificate.dual_objective() {
        assert_close(dual, found.dual, rounding * alpha_sum);
        assert_close(
            certificate.primal_objective().unwrap(),
            found.primal,
            rounding * c.iter().sum::<f64>(),
        );
        assert!(certificate.relative_gap().unwrap() <= 1e-2);
        let squared_norm = machine.margin().map_or(0.0, |margin| 4.0 / (margin * margin));
        assert_close(squared_norm / 2.0, alpha_sum - found.dual, rounding * alpha_sum);
    }
    found
}

pub fn dual_primal_weights(model: &Classifier<usize>, machine: usize) -> (f64, f64, Vec<f64>) {
    let (machine, certificate) = (model.machine(machine), model.machine(machine).certificate());
    (
        certificate.dual_objective().unwrap(),
        certificate.primal_objective().unwrap(),
        machine.weights().unwrap(),
    )
}

/// Checks two linear fits of one problem. Neither's dual objective may exceed the other's primal, and their
/// weights must be as close as `‖w − w*‖² ≤ 2 · gap` implies.
#[track_caller]
pub fn assert_consistent(a: &Classifier<usize>, b: &Classifier<usize>) {
    for machine in 0..a.machines().len() {
        let ((low_a, high_a, w_a), (low_b, high_b, w_b)) =
            (dual_primal_weights(a, machine), dual_primal_weights(b, machine));
        let rounding = 1e-11 * high_a;
        assert!(low_a <= high_b + rounding && low_b <= high_a + rounding, "{a:?} {b:?}");
        let distance = w_a.iter().zip(w_b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt();
        let allowed =
            (2.0 * (high_a - low_a + rounding)).sqrt() + (2.0 * (high_b - low_b + rounding)).sqrt();
        assert!(distance <= allowed, "‖w − w′‖ = {distance}, and the gaps allow {allowed}");
    }
}

/// Checks a witness by kernel values alone, and that its width is below `share` of the data's radius.
pub fn assert_witness(
    witness: &Witness,
    kernel: &dyn Fn(usize, usize) -> f64,
    y: &[f64],
    share: f64,
) {
    let distance = hull_distance(kernel, y, witness.negative(), witness.positive()).unwrap();
    let over_rows =
        |value: &dyn Fn(usize) -> f64| (0..y.len()).map(value).fold(0.0, f64::max).sqrt();
    let rounding = 1e-7 * over_rows(&|i| kernel(i, i));
    // The radius is at most the distance from any row to the one furthest from it.
    let radius = over_rows(&|i| kernel(i, i) + kernel(0, 0) - 2.0 * kernel(i, 0));
    assert!(distance <= witness.width() + rounding, "{distance} against {witness:?}");
    assert!(
        witness.width() <= share * radius + 4.0 * rounding,
        "{witness:?} at a radius of {radius}"
    );
}

/// Checks that no row is inside the margin, and that α proves that no margin is wider.
pub fn assert_widest<L>(model: &Classifier<L>, kernel: &dyn Fn(usize, usize) -> f64, y: &[f64]) {
    let (machine, certificate) = (model.machine(0), model.machine(0).certificate());
    let alpha = alphas(&machine, y.len());
    let alpha_sum: f64 = alpha.iter().sum();
    let rounding =
        1e-14 * (1.0 + alpha_sum * (0..y.len()).map(|i| kernel(i, i)).fold(0.0, f64::max));
    // With no α at C, the conditions are those of the hard margin.
    let problem = Svm { kernel, y, c: &vec![2.0 * alpha_sum; y.len()] };
    let found = problem.measure(&alpha, machine.bias());
    found.check(Limits::new(1e-3 + rounding)).unwrap();
    let values = problem.decision_values(&alpha, machine.bias());
    assert!(values.iter().zip(y).all(|(f, y)| y * f >= 1.0 - rounding));

    let half_square = alpha_sum - found.dual;
    assert_close(certificate.dual_objective().unwrap(), found.dual, rounding * alpha_sum);
    assert_close(certificate.primal_objective().unwrap(), half_square, rounding * alpha_sum);
    assert_close(certificate.kkt_violation().unwrap(), found.stationarity, rounding);
    assert_close(2.0 / machine.margin().unwrap().powi(2), half_square, rounding * alpha_sum);
}
