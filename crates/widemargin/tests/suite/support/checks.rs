//! Inputs for property tests, and the testkit's view of a fit.

use proptest::prelude::*;
use widemargin::{
    Classifier, Family, FitOptions, Gamma, Kernel, Machine, SimdLevel, SupportVector, Svc,
};
use widemargin_testkit::strategies::{Dataset, datasets, log_uniform};
use widemargin_testkit::{Limits, Measures, Svm, kernels};

/// x = −1 and x = +1, labelled the same.
pub const T: ([[f64; 1]; 2], [i32; 2]) = ([[-1.0], [1.0]], [-1, 1]);

pub fn linear() -> Svc {
    Svc::new().kernel(Kernel::linear())
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance:e} of {expected}"
    );
}

/// Narrow and wide, dense and sparse: one for each of the kernel crate's paths.
pub fn any_layout(classes: usize) -> impl Strategy<Value = Dataset> {
    prop_oneof![
        datasets(80..=400, 1..=12, classes, 1.0),
        datasets(80..=250, 90..=140, classes, 1.0),
        datasets(80..=400, 30..=60, classes, 0.12),
        datasets(80..=250, 300..=400, classes, 0.04),
    ]
}

/// Kernels with all parameters fixed, so that they do not change with the data.
pub fn convex_kernels() -> impl Strategy<Value = Kernel> {
    prop_oneof![
        Just(Kernel::linear()),
        log_uniform(0.03..=10.0).prop_map(Kernel::rbf),
        (2..=3_u32, 0.0..1.0).prop_map(|(degree, coef0)| Kernel::polynomial(degree, 0.03, coef0)),
    ]
}

pub fn any_kernel() -> impl Strategy<Value = Kernel> {
    prop_oneof![
        6 => convex_kernels(),
        1 => Just(Kernel::default()),
        1 => Just(Kernel::sigmoid(Gamma::Auto, -0.5)),
        1 => Just(Kernel::polynomial(2, Gamma::Auto, -1.0)),
    ]
}

pub fn any_c() -> impl Strategy<Value = f64> {
    prop_oneof![6 => log_uniform(1e-3..=1e5), 1 => Just(1e-3), 1 => Just(1e5)]
}

/// The small budgets force small working sets and, on wide data, no cache or one that overflows.
pub fn budgets() -> impl Strategy<Value = usize> {
    prop::sample::select(&[24_000, 150_000, 1 << 30][..])
}

pub fn levels() -> impl Strategy<Value = SimdLevel> {
    prop::sample::select(SimdLevel::available().collect::<Vec<_>>())
}

/// Weights from 0 to 3. The first rows, which have one of each class, keep theirs.
pub fn uneven_weights(data: &Dataset) -> Vec<f64> {
    (0..data.x.len())
        .map(|i| if i % 9 == 8 { 0.0 } else { 0.25 * (1 + i * 7 % 12) as f64 })
        .collect()
}

/// A smooth function of each row, a step for each class, and some noise.
pub fn targets(data: &Dataset) -> Vec<f64> {
    let target = |(i, x): (usize, &Vec<f64>)| {
        x[0].sin() + data.classes[i] as f64 + (i * 37 % 11) as f64 / 30.0
    };
    data.x.iter().enumerate().map(target).collect()
}

pub fn reference(kernel: &Kernel, x: &[f64], z: &[f64]) -> f64 {
    let (gamma, coef0) = (kernel.gamma().unwrap_or(f64::NAN), kernel.coef0().unwrap_or(f64::NAN));
    match kernel.family() {
        Family::Linear => kernels::linear(x, z),
        Family::Rbf => kernels::rbf(x, z, gamma),
        Family::Polynomial => kernels::polynomial(x, z, kernel.degree().unwrap(), gamma, coef0),
        Family::Sigmoid => kernels::sigmoid(x, z, gamma, coef0),
        other => panic!("no reference for {other:?}"),
    }
}

/// The size of the numbers behind a kernel value, which its rounding error is a share of. RBF on
/// wide or sparse rows goes through `γ‖x‖²`.
pub fn magnitude(kernel: &Kernel, x: &[Vec<f64>]) -> f64 {
    let exponent = kernel.gamma().filter(|_| kernel.family() == Family::Rbf).unwrap_or(0.0);
    x.iter()
        .map(|x| reference(kernel, x, x).abs() + exponent * kernels::linear(x, x))
        .fold(1.0, f64::max)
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

/// Checks a machine's optimality and its certificate against the testkit, and returns its measures.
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

    // Two sums of the same terms in f64 differ by this much in a decision value.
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

/// A two-class fit with the rows that it was trained on.
pub struct Fitted {
    pub x: Vec<Vec<f64>>,
    pub penalties: Vec<f64>,
    pub model: Classifier<usize>,
}

impl Fitted {
    /// Trains on the rows that `rows` lists, each with its weight.
    pub fn new(svc: &Svc, data: &Dataset, rows: impl Iterator<Item = (usize, f64)>) -> Self {
        let (rows, weights): (Vec<usize>, Vec<f64>) = rows.unzip();
        let (x, y): (Vec<_>, Vec<_>) =
            rows.iter().map(|&i| (data.x[i].clone(), data.classes[i])).unzip();
        let model = svc.fit_with(&x, &y, FitOptions::new().sample_weights(&weights)).unwrap();
        Self {
            x,
            penalties: weights.iter().map(|weight| weight * model.c().unwrap()).collect(),
            model,
        }
    }

    pub fn plain(svc: &Svc, data: &Dataset) -> Self {
        Self::new(svc, data, (0..data.x.len()).map(|i| (i, 1.0)))
    }

    /// Both objectives are strongly convex in `w`, so `‖w − w*‖² ≤ 2 · gap`.
    pub fn radius(&self) -> f64 {
        (2.0 * self.model.machine(0).certificate().gap().unwrap()).sqrt()
    }

    fn terms(&self, sign: f64) -> impl Iterator<Item = (&[f64], f64)> {
        self.model
            .machine(0)
            .support_vectors()
            .map(move |vector| (&self.x[vector.row()][..], sign * vector.coefficient()))
    }

    fn free_rows(&self) -> impl Iterator<Item = (&[f64], bool)> {
        let free = self
            .model
            .machine(0)
            .support_vectors()
            .filter(|vector| vector.alpha() < self.penalties[vector.row()]);
        free.map(|vector| (&self.x[vector.row()][..], vector.coefficient() > 0.0))
    }

    /// Checks that two fits of one problem are as near each other as their certificates imply.
    pub fn assert_same_machine(&self, other: &Self) {
        let kernel = |x, z| reference(self.model.kernel(), x, z);
        let terms: Vec<_> = self.terms(1.0).chain(other.terms(-1.0)).collect();
        let squared_distance: f64 = terms
            .iter()
            .map(|&(x, u)| u * terms.iter().map(|&(z, v)| v * kernel(x, z)).sum::<f64>())
            .sum();
        let size: f64 = terms.iter().map(|&(x, u)| u.abs() * kernel(x, x).sqrt()).sum();
        let rounding = 1e-15 * size * size;
        let allowed = (self.radius() + other.radius()).powi(2) + rounding;
        assert!(
            squared_distance <= allowed,
            "‖w − w′‖² = {squared_distance}, and the gaps allow {allowed}"
        );

        let [a, b] = [self, other].map(|fitted| fitted.model.machine(0));
        for (a, b) in [(a.certificate(), b.certificate()), (b.certificate(), a.certificate())] {
            assert!(
                a.dual_objective().unwrap()
                    <= b.primal_objective().unwrap() * (1.0 + 1e-13) + rounding
            );
        }
        // A row that is free in both lies on both margins, which pins the bias.
        if let Some((x, _)) =
            self.free_rows().find(|&row| other.free_rows().any(|other| other == row))
        {
            let violations =
                a.certificate().kkt_violation().unwrap() + b.certificate().kkt_violation().unwrap();
            let moved = (squared_distance.max(0.0) + rounding).sqrt() * kernel(x, x).sqrt();
            assert_close(a.bias(), b.bias(), moved + violations + 1e-12);
        }
    }
}
