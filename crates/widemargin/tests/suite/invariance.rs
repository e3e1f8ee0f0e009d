//! Changes to the input that must leave a model the same, or may move it in only one direction.

use proptest::prelude::*;
use widemargin::{Classifier, Features, FitOptions, Kernel, Svc};
use widemargin_testkit::strategies::{Dataset, Shape, datasets, log_uniform, seeded};

use crate::support::checks::{alphas, assert_all_close, assert_close};
use crate::support::inputs::{
    any_c, any_kernel, any_layout, convex_kernels, memory_budgets, multiclass, on_threads, pick,
    repeated_rows, scaled, whole_weights,
};
use crate::support::reference::reference;

/// A two-class fit with the rows that it was trained on.
struct Fitted {
    x: Vec<Vec<f64>>,
    penalties: Vec<f64>,
    model: Classifier<usize>,
}

impl Fitted {
    /// Trains on the rows that `rows` lists, with one weight for each.
    fn new(svc: &Svc, data: &Dataset, rows: &[usize], weights: &[f64]) -> Self {
        let (x, y) = (pick(&data.x, rows), pick(&data.classes, rows));
        let model = svc.fit_with(&x, &y, FitOptions::new().sample_weights(weights)).unwrap();
        Self { x, penalties: scaled(weights, model.c().unwrap()), model }
    }

    fn unweighted(svc: &Svc, data: &Dataset, rows: &[usize]) -> Self {
        Self::new(svc, data, rows, &vec![1.0; rows.len()])
    }

    fn plain(svc: &Svc, data: &Dataset) -> Self {
        Self::unweighted(svc, data, &Vec::from_iter(0..data.x.len()))
    }

    /// A bound on `‖w − w*‖`. The objective is strongly convex in `w`, so `‖w − w*‖² ≤ 2 · gap`.
    fn error_bound(&self) -> f64 {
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
    fn assert_same_machine(&self, other: &Self) {
        let kernel = |x, z| reference(self.model.kernel(), x, z);
        let terms: Vec<_> = self.terms(1.0).chain(other.terms(-1.0)).collect();
        let squared_distance: f64 = terms
            .iter()
            .map(|&(x, u)| u * terms.iter().map(|&(z, v)| v * kernel(x, z)).sum::<f64>())
            .sum();
        let size: f64 = terms.iter().map(|&(x, u)| u.abs() * kernel(x, x).sqrt()).sum();
        let rounding = 1e-15 * size * size;
        let allowed = (self.error_bound() + other.error_bound()).powi(2) + rounding;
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

/// Settings with a gap small enough that two different machines cannot pass for one.
fn tight() -> impl Strategy<Value = Svc> {
    (convex_kernels(), any_c(), memory_budgets())
        .prop_map(|(kernel, c, memory)| Svc::new().kernel(kernel).c(c).gap(1e-5).memory(memory))
}

fn bytes_on(threads: usize, svc: &Svc, data: &Dataset) -> (Vec<u8>, Vec<u64>) {
    on_threads(threads, || {
        let model = svc.fit(&data.x, &data.classes).unwrap();
        (
            model.to_bytes().unwrap(),
            model.scores(&data.x).unwrap().into_iter().map(f64::to_bits).collect(),
        )
    })
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn removing_rows_that_are_not_support_vectors_changes_nothing(data in any_layout(2), svc in tight()) {
        let full = Fitted::plain(&svc, &data);
        // A row just inside the margin, within the tolerance, may be needed by the exact optimum.
        let (values, y) = (full.model.decision_values(&data.x).unwrap(), data.signs());
        let alpha = alphas(&full.model.machine(0), y.len());
        let kept = Vec::from_iter((0..y.len()).filter(|&i| alpha[i] > 0.0 || y[i] * values[i] < 1.0));
        full.assert_same_machine(&Fitted::unweighted(&svc, &data, &kept));
    }

    #[test]
    fn the_margin_does_not_widen_as_c_grows(data in any_layout(2), svc in tight(), c in log_uniform(1e-3..=1e3), factor in log_uniform(1.5..=100.0)) {
        let [soft, hard] = [c, c * factor].map(|c| Fitted::plain(&svc.clone().c(c), &data));
        let norm = |fitted: &Fitted| fitted.model.machine(0).margin().map_or(0.0, |margin| 2.0 / margin);
        prop_assert!(norm(&soft) - soft.error_bound() <= (norm(&hard) + hard.error_bound()) * (1.0 + 1e-9));
    }

    #[test]
    fn weight_k_equals_k_copies(data in any_layout(2), svc in tight()) {
        let weights = whole_weights(data.x.len());
        let weighted = Fitted::new(&svc, &data, &Vec::from_iter(0..weights.len()), &weights);
        weighted.assert_same_machine(&Fitted::unweighted(&svc, &data, &repeated_rows(&weights)));
    }

    #[test]
    fn row_order_does_not_matter(data in any_layout(2), svc in tight()) {
        let reversed = Fitted::unweighted(&svc, &data, &Vec::from_iter((0..data.x.len()).rev()));
        Fitted::plain(&svc, &data).assert_same_machine(&reversed);
    }

    #[test]
    fn dense_equals_sparse(data in any_layout(2), svc in tight(), empty_columns in prop::sample::select(&[0, 5000][..])) {
        // Empty columns send dense values down the sparse path.
        let (offsets, indices, values) = data.csr();
        let csr = Features::csr(&offsets, &indices, &values, data.x[0].len() + empty_columns).unwrap();
        let dense = Fitted::plain(&svc, &data);
        let sparse = Fitted { model: svc.fit(&csr, &data.classes).unwrap(), x: data.x.clone(), penalties: dense.penalties.clone() };
        dense.assert_same_machine(&sparse);
    }

    #[test]
    fn threads_change_no_bit(
        data in prop_oneof![any_layout(2), any_layout(7)], kernel in any_kernel(), c in log_uniform(1e-3..=1e3),
        memory in prop::sample::select(&[1, 60_000, 3 << 20, 1 << 30][..]), is_ovr: bool,
    ) {
        let svc = Svc::new().kernel(kernel).c(c).memory(memory).multiclass(multiclass(is_ovr));
        let alone = bytes_on(1, &svc, &data);
        prop_assert!(alone == bytes_on(2, &svc, &data) && alone == bytes_on(7, &svc, &data));
    }

    #[test]
    fn the_automatic_gamma_ignores_units(data in datasets(80..=200, 1..=8, 2, 1.0), unit in prop::sample::select(&[10.0, 1e-30, 1e30][..])) {
        let converted: Vec<Vec<f64>> = data.x.iter().map(|row| scaled(row, unit)).collect();
        let [(plain, r), (converted, s)] = [&data.x, &converted].map(|x| {
            let model = Svc::new().tolerance(1e-10).fit(x, &data.classes).unwrap();
            (model.decision_values(x).unwrap(), (2.0 * model.machine(0).certificate().gap().unwrap()).sqrt())
        });
        // Each w is within √(2 · gap) of the optimum, and the bias follows w.
        assert_all_close(&plain, &converted, 2.0 * (r + s) + 1e-9);
    }
}

#[test]
fn threads_change_no_bit_when_each_product_is_split_and_caches_overflow() {
    for (rows, columns, classes, density, memory) in [
        (6000, 6, 2, 1.0, 1 << 30),
        (3000, 120, 2, 1.0, 8 << 20),
        (5000, 600, 2, 0.04, 1 << 30),
        (3000, 100, 4, 1.0, 12 << 20),
    ] {
        let data = Dataset::generate(Shape::Overlapping, rows, columns, classes, density, 1);
        let svc = Svc::new().memory(memory);
        assert!(bytes_on(1, &svc, &data) == bytes_on(5, &svc, &data), "{data:?}");
    }
}

#[test]
fn weights_count_as_copies_in_the_automatic_gamma_and_in_balancing() {
    let data = Dataset::generate(Shape::Unbalanced, 120, 3, 3, 1.0, 1);
    let weights = whole_weights(120);
    let copies = repeated_rows(&weights);
    let (x, y) = (pick(&data.x, &copies), pick(&data.classes, &copies));

    let (svc, balanced) = (Svc::new().tolerance(1e-10), FitOptions::new().balanced());
    let weighted = svc.fit_with(&data.x, &data.classes, balanced.sample_weights(&weights)).unwrap();
    let copied = svc.fit_with(&x, &y, balanced).unwrap();
    let [a, b] = [weighted, copied].map(|model| model.decision_values(&data.x).unwrap());
    assert_all_close(&a, &b, 1e-7);
}

#[test]
fn a_tiny_c_or_tiny_weights_get_as_good_an_answer() {
    // As C → 0, w/C tends to a limit that depends on which rows of the larger class are chosen.
    let data = Dataset::generate(Shape::Unbalanced, 300, 4, 2, 1.0, 2);
    let direction = |c: f64, weight: f64, tolerance: f64| {
        let svc = Svc::new().kernel(Kernel::rbf(1.0)).c(c).tolerance(tolerance);
        let model = Fitted::new(&svc, &data, &Vec::from_iter(0..300), &[weight; 300]).model;
        let values = model.decision_values(&data.x).unwrap();
        values.into_iter().map(|f| (f - model.machine(0).bias()) / (c * weight)).collect::<Vec<_>>()
    };
    let exact = direction(1e-3, 1.0, 1e-9);
    let spread = exact.iter().fold(0.0_f64, |most, f| most.max(f.abs()));
    for (c, weight) in [(1e-5, 1.0), (1e-10, 1.0), (1.0, 1e-8)] {
        assert_all_close(&direction(c, weight, 1e-3), &exact, 0.01 * spread);
    }
}
