//! The L1 penalty reaches its optimum with exact zeros, and the testkit's own arithmetic confirms its certificate.

mod support;

use proptest::prelude::*;
use support::levels;
use widemargin_primal::{Control, Loss, Method, Penalty, Problem, Solution, Solver, Stop};
use widemargin_testkit::strategies::{Dataset, Shape, datasets, log_uniform, seeded};
use widemargin_testkit::{Limits, Linear, Measures};

#[derive(Clone, Debug)]
struct Case {
    data: Dataset,
    y: Vec<f64>,
    penalties: Vec<f64>,
    has_bias: bool,
}

impl Case {
    fn problem(&self) -> Problem<'_> {
        let problem = Problem::new(&self.data.x, &self.y).unwrap().sample_weights(&self.penalties);
        problem.loss(Loss::SquaredHinge).penalty(Penalty::L1).bias(self.has_bias)
    }

    fn oracle(&self) -> Linear<'_> {
        let (x, y, c) = (&self.data.x, &self.y, &self.penalties);
        Linear { x, y, c, is_squared: true, has_bias: self.has_bias }
    }

    /// Checks that the objective is that of `w` and `b`, and the lower bound that of a feasible α.
    fn assert_certificate_holds(&self, solution: &Solution) -> Measures {
        let (w, b) = (solution.weights(), solution.bias());
        let found = self.oracle().measure_l1(&w, b, solution.alphas().unwrap());
        let rounding = 1e-11 * found.primal;
        assert!(found.infeasibility <= 1e-12, "{found:?}");
        assert!((solution.objective() - found.primal).abs() <= rounding, "{solution:?}, {found:?}");
        assert!((self.problem().objective(&w, b).unwrap() - found.primal).abs() <= rounding);
        assert!((solution.lower_bound() - found.dual).abs() <= rounding, "{solution:?}, {found:?}");
        found
    }

    /// Slackness here includes that of the weights, so a weight that should be zero and is only tiny fails.
    fn assert_optimal(&self, solution: &Solution) {
        self.assert_certificate_holds(solution).check(Limits::new(1e-3).gap(1e-5)).unwrap();
        assert_eq!(solution.stop(), Stop::Converged);
    }
}

/// The wide ones take working sets. Some columns are repeated, which makes Newton's systems singular.
fn cases(c: std::ops::RangeInclusive<f64>) -> impl Strategy<Value = Case> {
    let data = prop_oneof![
        datasets(20..=500, 1..=12, 2, 1.0),
        datasets(30..=120, 90..=140, 2, 1.0),
        datasets(20..=50, 400..=500, 2, 1.0),
        datasets(80..=400, 30..=60, 2, 0.25),
        datasets(80..=250, 500..=900, 2, 0.02),
    ];
    (data, log_uniform(c), any::<[bool; 3]>()).prop_map(
        |(mut data, c, [is_weighted, repeats, has_bias])| {
            data.x
                .iter_mut()
                .filter(|_| repeats)
                .for_each(|x| x.extend_from_within(..x.len().min(3)));
            let weight = |i: usize| if i % 9 == 8 { 0.0 } else { 0.25 * (1 + i * 7 % 12) as f64 };
            let penalties =
                (0..data.x.len()).map(|i| if is_weighted { c * weight(i) } else { c }).collect();
            Case { y: data.signs(), data, penalties, has_bias }
        },
    )
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn the_optimum_at_any_c(case in cases(1e-3..=1e4), level in levels()) {
        case.assert_optimal(&Solver::new().simd(level).solve(&case.problem()).unwrap());
    }

    #[test]
    fn the_optimum_without_memory_for_a_matrix(case in cases(1e-3..=1e2)) {
        case.assert_optimal(&Solver::new().memory(0).solve(&case.problem()).unwrap());
    }

    #[test]
    fn a_warm_start_from_another_c_ends_at_the_optimum(case in cases(1e-2..=1e2), factor in log_uniform(0.1..=10.0)) {
        let earlier = Solver::new().solve(&case.problem().c(factor)).unwrap();
        let solution = Solver::new().resume(&earlier).solve(&case.problem()).unwrap();
        case.assert_optimal(&solution);
        prop_assert_eq!(Solver::new().resume(&solution).gap(2e-5).solve(&case.problem()).unwrap().iterations(), 0);
    }

    #[test]
    fn a_run_that_is_cut_short_has_a_true_certificate(case in cases(1e-2..=1e3), iterations in 0..5_u64) {
        let solution = Solver::new().control(Control::new().max_iterations(iterations)).solve(&case.problem()).unwrap();
        case.assert_certificate_holds(&solution);
        prop_assert!(solution.iterations() <= iterations && solution.objective() <= case.penalties.iter().sum::<f64>() * (1.0 + 1e-12));
    }

    #[test]
    fn the_first_weight_appears_where_the_steepest_gradient_passes_one(case in cases(1.0..=1.0)) {
        let rows = || case.y.iter().zip(&case.penalties);
        let b = f64::from(case.has_bias) * rows().map(|(y, c)| y * c).sum::<f64>() / case.penalties.iter().sum::<f64>();
        let gradient = case.oracle().weights(&Vec::from_iter(rows().map(|(y, c)| 2.0 * c * (1.0 - y * b))));
        let least_c = gradient.iter().fold(0.0, |most, g| g.abs().max(most)).recip();
        let weights = |c: f64| Solver::new().solve(&case.problem().c(c)).unwrap().sparse_weights().len();
        prop_assert!(weights(0.999 * least_c) == 0 && weights(1.05 * least_c) > 0);
    }
}

#[test]
fn what_the_l1_penalty_cannot_have_is_refused() {
    let problem = Problem::new(&[[-1.0], [1.0]], &[-1.0, 1.0]).unwrap().penalty(Penalty::L1);
    let refusal =
        |method, problem| Solver::new().method(method).solve(&problem).unwrap_err().to_string();
    assert!(refusal(Method::Auto, problem).contains("squared hinge"));
    let squared = problem.loss(Loss::SquaredHinge);
    assert!(refusal(Method::Coordinate, squared).contains("Newton"));
    assert!(Solver::new().stream().unwrap().feed(&squared).is_err());
}

#[test]
fn a_huge_column_does_not_hide_the_others() {
    let mut data = Dataset::generate(Shape::Overlapping, 200, 3, 2, 1.0, 7);
    data.x
        .iter_mut()
        .for_each(|row| *row = vec![1e7 * (row[0] + row[1]), row[0] + 0.9 * row[1], row[2]]);
    let y = data.classes.iter().map(|&class| 2.0 * class as f64 - 1.0).collect();
    let case = Case { data, y, penalties: vec![5.0; 200], has_bias: true };
    assert_eq!(Solver::new().solve(&case.problem()).unwrap().stop(), Stop::Converged);
}
