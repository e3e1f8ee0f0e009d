//! Every method reaches a regression's optimum, and the testkit's own arithmetic confirms its certificate.

mod support;

use proptest::prelude::*;
use support::levels;
use widemargin_primal::{Control, Loss, Method, Problem, Solution, Solver, Stop};
use widemargin_testkit::kernels::linear;
use widemargin_testkit::strategies::{Dataset, Shape, datasets, log_uniform, seeded};
use widemargin_testkit::{Limits, LinearSvr};

#[derive(Clone, Debug)]
struct Case {
    data: Dataset,
    y: Vec<f64>,
    penalties: Vec<f64>,
    epsilon: f64,
    is_squared: bool,
    has_bias: bool,
}

impl Case {
    /// The targets, ε and the hinge's C are all in this `unit`, so that it leaves the problem as hard as it was.
    fn new(
        data: Dataset,
        [c, epsilon, unit]: [f64; 3],
        [is_weighted, is_squared, has_bias]: [bool; 3],
    ) -> Self {
        let target = |(x, &class): (&Vec<f64>, _)| unit * (3.0 + class as f64 + (3.0 * x[0]).sin());
        let weight = |i: usize| if i % 9 == 8 { 0.0 } else { 0.25 * (1 + i * 7 % 12) as f64 };
        let c = if is_squared { c } else { c * unit };
        let penalties =
            (0..data.x.len()).map(|i| if is_weighted { c * weight(i) } else { c }).collect();
        let y = data.x.iter().zip(&data.classes).map(target).collect();
        Self { data, y, penalties, epsilon: epsilon * unit, is_squared, has_bias }
    }

    fn problem(&self) -> Problem<'_> {
        let loss = if self.is_squared { Loss::SquaredHinge } else { Loss::Hinge };
        let problem = Problem::regression(&self.data.x, &self.y, self.epsilon).unwrap();
        problem.sample_weights(&self.penalties).loss(loss).bias(self.has_bias)
    }

    fn oracle(&self) -> LinearSvr<'_> {
        let &Self { epsilon, is_squared, has_bias, .. } = self;
        LinearSvr { x: &self.data.x, y: &self.y, c: &self.penalties, epsilon, is_squared, has_bias }
    }

    /// Checks that the objective is that of `w` and `b`, and the lower bound that of a feasible α.
    fn assert_certificate_holds(&self, solution: &Solution) {
        let (w, b, alpha) = (solution.weights(), solution.bias(), solution.alphas().unwrap());
        let longest = self.data.x.iter().map(|x| linear(x, x)).fold(0.0, f64::max);
        let largest = self.y.iter().fold(0.0, |largest, y| y.abs().max(largest));
        let value = 1e-14 * (largest + b.abs() + (linear(&w, &w) * longest).sqrt());
        let slope = if self.is_squared { largest } else { 1.0 };
        let rounding =
            1e-12 * solution.objective() + value * slope * self.penalties.iter().sum::<f64>();

        let found = self.oracle().measure(&w, b, alpha);
        assert!(found.infeasibility <= 1e-12, "{found:?}");
        assert!((solution.objective() - found.primal).abs() <= rounding, "{solution:?}, {found:?}");
        assert!((self.problem().objective(&w, b).unwrap() - found.primal).abs() <= rounding);
        assert!((solution.lower_bound() - found.dual).abs() <= rounding, "{solution:?}, {found:?}");
        let is_alike = |violation: f64| (violation - found.stationarity).abs() <= value;
        assert!(solution.kkt_violation().is_none_or(is_alike), "{solution:?}, {found:?}");
    }

    fn assert_optimal(&self, solution: &Solution) {
        self.assert_certificate_holds(solution);
        assert_eq!(solution.stop(), Stop::Converged);
        let found =
            self.oracle().measure(&solution.weights(), solution.bias(), solution.alphas().unwrap());
        found.check(Limits::new(1e-3).gap(1e-5)).unwrap();
    }
}

fn cases(c: std::ops::RangeInclusive<f64>) -> impl Strategy<Value = Case> {
    let data = prop_oneof![
        datasets(20..=400, 1..=12, 2, 1.0),
        datasets(80..=200, 90..=120, 2, 1.0),
        datasets(80..=400, 30..=60, 2, 0.25),
        datasets(80..=200, 300..=400, 2, 0.04),
    ];
    // The widest tube may hold every target.
    let epsilon = prop_oneof![Just(0.0), log_uniform(1e-3..=2.0)];
    (data, log_uniform(c), epsilon, log_uniform(1e-6..=1e4), any::<[bool; 3]>())
        .prop_map(|(data, c, epsilon, unit, form)| Case::new(data, [c, epsilon, unit], form))
}

fn mild_cases() -> impl Strategy<Value = Case> {
    cases(1e-3..=1.0).prop_filter("well scaled", |case| case.data.shape != Shape::BadlyScaled)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn newton_and_auto_at_any_c(case in cases(1e-6..=1e4), level in levels(), is_auto: bool, has_memory in prop::bool::weighted(0.8)) {
        let solver = Solver::new().method(if is_auto { Method::Auto } else { Method::Newton }).simd(level);
        case.assert_optimal(&solver.memory(if has_memory { 1 << 30 } else { 0 }).solve(&case.problem()).unwrap());
    }

    #[test]
    fn coordinate_descent(case in mild_cases(), level in levels(), seed: u64) {
        case.assert_optimal(&Solver::new().method(Method::Coordinate).simd(level).seed(seed).solve(&case.problem()).unwrap());
    }

    #[test]
    fn subgradient_descent_reaches_a_rough_gap(case in mild_cases(), batch in prop_oneof![Just(1), Just(8)]) {
        let solution = Solver::new().method(Method::Subgradient).batch(batch).gap(0.05).solve(&case.problem()).unwrap();
        case.assert_certificate_holds(&solution);
        prop_assert_eq!(solution.stop(), Stop::Converged);
    }

    #[test]
    fn a_warm_fold_is_the_optimum_of_its_own_rows(case in mild_cases(), is_newton: bool) {
        let solver = Solver::new().method(if is_newton { Method::Newton } else { Method::Coordinate });
        let all = solver.prepare(&case.problem()).unwrap();
        let (training, test): (Vec<usize>, Vec<usize>) = (0..case.y.len()).filter(|&i| case.penalties[i] > 0.0).partition(|i| i % 4 < 3);
        let (whole, mut reduced) = (solver.solve_prepared(&all).unwrap(), case.clone());
        let fold = solver.resume(&whole).solve_prepared(&all.only(&training).unwrap()).unwrap();
        test.iter().for_each(|&i| reduced.penalties[i] = 0.0);
        reduced.assert_optimal(&fold);
        for (&i, value) in test.iter().zip(all.decision_values(&fold, &test).unwrap()) {
            prop_assert!((linear(&fold.weights(), &case.data.x[i]) + fold.bias() - value).abs() <= 1e-12 * case.y[i].abs());
        }
    }

    #[test]
    fn a_run_that_is_cut_short_has_a_true_certificate_and_beats_any_constant(case in cases(1e-3..=1e3), iterations in 0..4_u64) {
        let zeros = vec![0.0; case.data.x[0].len()];
        let constant = |&b: &f64| case.problem().objective(&zeros, f64::from(case.has_bias) * b).unwrap();
        let ceiling = case.y.iter().take(10).map(constant).fold(f64::INFINITY, f64::min);
        for method in [Method::Newton, Method::Coordinate, Method::Subgradient] {
            let solution = Solver::new().method(method).control(Control::new().max_iterations(iterations)).solve(&case.problem()).unwrap();
            case.assert_certificate_holds(&solution);
            prop_assert!(solution.objective() <= ceiling * (1.0 + 1e-12) + solution.gap() * f64::from(solution.stop().is_finished()));
        }
    }

    #[test]
    fn a_subgradient_supports_the_objective(case in cases(1e-3..=1e3), step in -1.0..1.0) {
        let (problem, unit) = (case.problem(), case.y[0]);
        let at = |t: f64| {
            let w = Vec::from_iter((0..case.data.x[0].len()).map(|j| unit * (1.0 + t) * (j as f64).cos()));
            (w, f64::from(case.has_bias) * unit * (1.0 - t))
        };
        let ((w, b), (other_w, other_b)) = (at(0.0), at(step));
        let ((by_w, by_b), here) = (problem.subgradient(&w, b).unwrap(), problem.objective(&w, b).unwrap());
        let tangent = here + linear(&by_w, &other_w) - linear(&by_w, &w) + by_b * (other_b - b);
        prop_assert!(problem.objective(&other_w, other_b).unwrap() >= tangent - 1e-12 * here);
    }
}

#[test]
fn equal_targets_and_a_single_row_give_a_constant() {
    for (x, y) in [(&[[1.0], [2.0]][..], &[5.0, 5.0][..]), (&[[3.0]], &[5.0])] {
        for (method, epsilon) in
            [(Method::Newton, 0.0), (Method::Newton, 0.1), (Method::Coordinate, 0.1)]
        {
            let problem = Problem::regression(x, y, epsilon).unwrap();
            let solution = Solver::new().method(method).solve(&problem).unwrap();
            assert_eq!(
                (solution.weights(), solution.bias(), solution.gap()),
                (vec![0.0], 5.0, 0.0)
            );
        }
    }
}

#[test]
fn what_a_regression_cannot_have_is_refused() {
    let refusal = |y: [f64; 1], epsilon| {
        Solver::new()
            .solve(&Problem::regression(&[[1.0]], &y, epsilon).unwrap())
            .unwrap_err()
            .to_string()
    };
    assert!(
        refusal([f64::NAN], 0.1).contains("target") && refusal([1.0], -0.1).contains("epsilon")
    );
    let streamed =
        Solver::new().stream().unwrap().feed(&Problem::regression(&[[1.0]], &[1.0], 0.1).unwrap());
    assert!(streamed.unwrap_err().to_string().contains("only a classifier"));
}
