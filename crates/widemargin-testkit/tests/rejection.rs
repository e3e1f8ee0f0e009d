//! The checks accept optima worked out by hand, and reject each way of spoiling them.

use proptest::prelude::*;
use widemargin_testkit::strategies::{Shape, datasets, seeded};
use widemargin_testkit::{
    Limits, Linear, LinearSvr, Measures, OneClass, Qp, Svm, Svr, hull_distance,
};

// At C = 1 the optimum is w = 1, b = 0: two free vectors, two at the bound, and one outside.
const X: [f64; 5] = [-1.0, 1.0, -0.125, 0.125, 3.0];
const Y: [f64; 5] = [-1.0, 1.0, -1.0, 1.0, 1.0];
const ALPHA: [f64; 5] = [0.375, 0.375, 1.0, 1.0, 0.0];

fn svm(alpha: [f64; 5], bias: f64) -> Measures {
    Svm { kernel: &|i, j| X[i] * X[j], y: &Y, c: &[1.0; 5] }.measure(&alpha, bias)
}

/// The point of the simplex nearest to (1, ½, −1), and one variable in no group, whose optimum without bounds is 2.
fn qp(x: [f64; 4], multiplier: f64) -> Measures {
    let q: Vec<f64> = (0..16).map(|k| f64::from(k % 5 == 0)).collect();
    let group = [Some(0), Some(0), Some(0), None];
    Qp {
        q: &q,
        p: &[-1.0, -0.5, 1.0, -2.0],
        lower: &[0.0; 4],
        upper: &[1.0; 4],
        group: &group,
        sums: &[1.0],
    }
    .measure(&x, &[multiplier])
}

fn verdict(found: Measures) -> &'static str {
    found
        .check(Limits::new(1e-6).gap(1e-6))
        .map_or_else(|failure| failure.condition, |()| "optimal")
}

#[test]
fn optima_pass_with_their_known_objectives() {
    let (svm, qp) = (svm(ALPHA, 0.0), qp([0.75, 0.25, 0.0, 1.0], -0.25));
    assert_eq!((verdict(svm), svm.primal, svm.dual), ("optimal", 2.25, 2.25));
    assert_eq!((verdict(qp), qp.primal, qp.dual), ("optimal", -2.0625, -2.0625));
}

#[test]
fn nu_svc_must_also_have_the_sum_that_nu_sets() {
    let problem = Svm { kernel: &|i, j| X[i] * X[j], y: &Y, c: &[1.0; 5] };
    let found = problem.measure_nu(&ALPHA, 0.0, 0.55);
    assert_eq!((verdict(found), found.primal, found.dual), ("optimal", -0.5, -0.5));
    assert_eq!(verdict(problem.measure_nu(&ALPHA, 0.0, 0.56)), "feasibility");
    assert_eq!(verdict(problem.measure_nu(&ALPHA, 0.01, 0.55)), "complementary slackness");
}

#[test]
fn regression_accepts_only_the_optimum() {
    // The flattest line within ½ of these is f = x + 1.5, and the middle row lies on it.
    let (x, y) = ([0.0, 2.0, 4.0], [1.0, 3.5, 6.0]);
    let (problem, u) =
        (Svr { kernel: &|i, j| x[i] * x[j], y: &y, c: &[1.0; 3] }, [-0.25, 0.0, 0.25]);
    let found = problem.measure(&u, 1.5, 0.5);
    assert_eq!((verdict(found), found.primal, found.dual), ("optimal", 0.5, 0.5));
    assert_eq!(verdict(problem.measure(&[-0.25, 0.01, 0.25], 1.5, 0.5)), "feasibility");
    assert_eq!(verdict(problem.measure(&[-2.0, 0.0, 2.0], 1.5, 0.5)), "feasibility");
    for (bias, epsilon) in [(1.49, 0.5), (1.51, 0.5), (1.5, 0.49), (1.5, 0.51)] {
        assert_eq!(verdict(problem.measure(&u, bias, epsilon)), "complementary slackness");
    }

    let found = problem.measure_nu(&u, 1.5, 0.5, 1.0 / 6.0);
    assert_eq!((verdict(found), found.primal, found.dual), ("optimal", 0.75, 0.75));
    assert_eq!(verdict(problem.measure_nu(&u, 1.5, 0.5, 0.16)), "feasibility");
    assert_eq!(verdict(problem.measure_nu(&u, 1.5, 0.5, 0.17)), "complementary slackness");
    assert_eq!(verdict(problem.measure_nu(&u, 1.5, -0.5, 1.0 / 6.0)), "feasibility");
}

#[test]
fn one_class_accepts_only_the_optimum() {
    // The weight goes to the rows nearest the origin: w = 2, and the boundary lies at x = 2.
    let x = [1.0, 2.0, 3.0];
    let problem = OneClass { kernel: &|i, j| x[i] * x[j], c: &[1.0; 3] };
    let found = problem.measure(&[1.0, 0.5, 0.0], -4.0, 0.5);
    assert_eq!((verdict(found), found.primal, found.dual), ("optimal", -2.0, -2.0));
    assert_eq!(verdict(problem.measure(&[1.0, 0.5, 0.0], -4.0, 0.6)), "feasibility");
    assert_eq!(verdict(problem.measure(&[1.5, 0.0, 0.0], -1.5, 0.5)), "feasibility");
    assert_eq!(verdict(problem.measure(&[1.0, 0.5, 0.0], -4.1, 0.5)), "complementary slackness");
    assert_eq!(verdict(problem.measure(&[0.5, 1.0, 0.0], -2.5, 0.5)), "complementary slackness");
}

#[test]
fn each_fault_is_named() {
    assert_eq!(verdict(svm([0.375, 0.376, 1.0, 1.0, 0.0], 0.0)), "feasibility");
    assert_eq!(verdict(svm([0.25, 0.25, 2.0, 2.0, 0.0], 0.0)), "feasibility");
    assert_eq!(verdict(svm([0.375, 0.376, 1.0, 1.0, -0.001], 0.0)), "feasibility");
    assert_eq!(verdict(svm(ALPHA, 0.001)), "complementary slackness");
    assert_eq!(verdict(svm([0.0; 5], 0.0)), "complementary slackness");
    assert_eq!(verdict(svm([0.375, 0.375, 1.0, 1.0, 1e-12], 0.0)), "stationarity");
    assert_eq!(
        svm(ALPHA, 0.001).check(Limits::new(0.01).gap(1e-6)).unwrap_err().condition,
        "the gap"
    );

    assert_eq!(verdict(qp([0.75, 0.26, 0.0, 1.0], -0.25)), "feasibility");
    assert_eq!(verdict(qp([0.75, 0.25, 0.0, 2.0], -0.25)), "feasibility");
    assert_eq!(verdict(qp([0.74, 0.26, 0.0, 1.0], -0.25)), "complementary slackness");
    assert_eq!(verdict(qp([0.75, 0.25, 0.0, 1.0], -0.24)), "complementary slackness");
    assert_eq!(verdict(qp([0.75, 0.25, 1e-12, 1.0], -0.25)), "stationarity");
}

#[test]
fn nan_never_passes() {
    for found in [
        svm(ALPHA, f64::NAN),
        svm([f64::NAN; 5], 0.0),
        qp([f64::NAN; 4], 0.0),
        qp([0.75, 0.25, 0.0, 1.0], f64::NAN),
    ] {
        assert!(found.check(Limits::new(1e9)).is_err());
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_feasible_perturbation_fails_and_brackets_the_optimum(i in 0..2_usize, j in 2..4_usize, step in 1e-3..0.3) {
        let mut alpha = ALPHA;
        alpha[j] -= step;
        alpha[i] += step * Y[i] * Y[j];
        let found = svm(alpha, 0.0);
        prop_assert!(found.infeasibility < 1e-15 && verdict(found) != "optimal");
        prop_assert!(found.dual < 2.25 && 2.25 <= found.primal + 1e-15);
    }

    #[test]
    fn data_sets_have_the_shape_that_they_claim(data in datasets(200..=300, 4..=9, 2, 1.0)) {
        let rows = data.x.len();
        let of_class = |class| (0..rows).filter(|&i| data.classes[i] == class).count();
        let extent = |j: usize| data.x.iter().map(|row| row[j].abs()).fold(0.0, f64::max);
        let holds = match data.shape {
            Shape::Separable => (0..rows).all(|i| (data.x[i][0] > 0.5) == (data.classes[i] == 1)),
            Shape::Duplicated => (0..rows).filter(|&i| data.x[..i].contains(&data.x[i])).count() > rows / 4,
            Shape::Unbalanced => of_class(0) > 4 * of_class(1) && of_class(1) > 0,
            Shape::BadlyScaled => extent(0) > 100.0 * extent(3),
            _ => of_class(0).min(of_class(1)) > rows / 4,
        };
        prop_assert!(holds);
    }
}

#[test]
fn a_linear_answer_is_rejected_if_any_part_is_off() {
    let (x, limits) = ([vec![0.0], vec![2.0]], Limits::new(1e-9).gap(1e-9));
    let hinge = Linear { x: &x, y: &[-1.0, 1.0], c: &[1.0; 2], is_squared: false, has_bias: true };
    let (squared, unbiased) =
        (Linear { is_squared: true, ..hinge }, Linear { has_bias: false, ..hinge });
    for (problem, w, b, alpha) in [
        (hinge, 1.0, -1.0, [0.5; 2]),
        (squared, 0.8, -0.8, [0.4; 2]),
        (unbiased, 0.5, 0.0, [1.0, 0.25]),
    ] {
        problem.measure(&[w], b, &alpha).check(limits).unwrap();
        for (w, b, alpha) in [
            (w + 0.01, b, alpha),
            (w, b + 0.01, alpha),
            (w, b, alpha.map(|alpha| 0.99 * alpha)),
            (f64::NAN, b, alpha),
        ] {
            assert!(problem.measure(&[w], b, &alpha).check(limits).is_err(), "{w}, {b}, {alpha:?}");
        }
    }
}

#[test]
fn a_witness_must_lie_in_both_hulls() {
    let distance = |negative: &[(usize, f64)]| {
        hull_distance(&|i, j| (i * j) as f64, &[-1.0, 1.0, -1.0], negative, &[(1, 1.0)])
    };
    assert_eq!(
        [distance(&[(0, 0.5), (2, 0.5)]), distance(&[(0, 0.75), (2, 0.25)])],
        [Some(0.0), Some(0.5)]
    );
    for outside in [&[(2, 0.5)][..], &[(1, 1.0)], &[(0, -1.0), (2, 2.0)], &[(9, 1.0)]] {
        assert_eq!(distance(outside), None);
    }
}

#[test]
fn an_l1_answer_needs_exact_zeros_and_a_dual_point_within_its_limit() {
    let x = [vec![-1.0, -0.5], vec![1.0, 0.5]];
    let problem = Linear { x: &x, y: &[-1.0, 1.0], c: &[1.0; 2], is_squared: true, has_bias: true };
    let optimum = problem.measure_l1(&[0.75, 0.0], 0.0, &[0.5; 2]);
    assert_eq!((verdict(optimum), optimum.primal, optimum.dual), ("optimal", 0.875, 0.875));
    assert_eq!(
        verdict(problem.measure_l1(&[0.75, 1e-12], 0.0, &[0.5; 2])),
        "complementary slackness"
    );
    assert_eq!(verdict(problem.measure_l1(&[0.5, 0.0], 0.0, &[1.0; 2])), "feasibility");
}

#[test]
fn a_linear_regression_is_judged_under_either_loss() {
    let (x, y, c) = (&[vec![0.0], vec![2.0]], &[0.0, 4.0], &[0.25; 2]);
    let plain = LinearSvr { x, y, c, epsilon: 1.0, is_squared: false, has_bias: true };
    let squared = LinearSvr { is_squared: true, ..plain };
    let (first, second) =
        (plain.measure(&[0.5], 1.5, &[-0.25, 0.25]), squared.measure(&[0.5], 1.5, &[-0.25, 0.25]));
    assert_eq!(
        [first, second].map(|it| (verdict(it), it.dual)),
        [("optimal", 0.375), ("optimal", 0.25)]
    );
    // Only the square makes the bias unique.
    assert_eq!(
        [plain, squared].map(|it| verdict(it.measure(&[0.5], 1.4, &[-0.25, 0.25])) == "optimal"),
        [true, false]
    );
    assert_eq!(verdict(plain.measure(&[0.6], 1.5, &[-0.25, 0.25])), "the gap");
    assert_eq!(verdict(plain.measure(&[0.5], 1.5, &[-0.2, 0.25])), "feasibility");
}
