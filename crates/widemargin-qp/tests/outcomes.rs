//! Every way that a run can end other than at the optimum.

use std::ops::ControlFlow;
use std::time::Duration;

use widemargin_qp::{Control, Dense, Error, Matrix, Problem, Progress, Solver, Stop};
use widemargin_testkit::strategies::{RandomQp, Shape};

const INF: f64 = f64::INFINITY;

struct Formula<F>(usize, F);

impl<F: Fn(usize, usize) -> f64 + Sync> Matrix for Formula<F> {
    fn size(&self) -> usize {
        self.0
    }
    fn entry(&self, i: usize, j: usize) -> f64 {
        self.1(i, j)
    }
}

fn error(problem: Problem<'_>) -> Error {
    Solver::new().solve(&problem).unwrap_err()
}

#[test]
fn infeasible_problems_name_the_group_or_the_variable() {
    let identity = Formula(3, |i, j| f64::from(i == j));
    let boxed = || Problem::new(&identity).bounds([0.0; 3], [1.0; 3]);
    let infeasible = Error::Infeasible { group: 1, sum: 2.5, least: 0.0, most: 2.0 };
    assert_eq!(error(boxed().groups([1.0, 2.5], |i| Some(i.min(1)))), infeasible);
    assert!(matches!(error(boxed().groups([1.0], |_| None)), Error::Infeasible { group: 0, .. }));
    for bad in [2.0, f64::NAN, INF] {
        assert_eq!(
            error(boxed().bounds([0.0, bad, 0.0], [1.0; 3])),
            Error::EmptyBox { variable: 1 }
        );
    }
    // 0.1 + 0.1 + 0.1 exceeds 0.3 only by rounding, which must not make the problem infeasible.
    let full = Solver::new().solve(&boxed().bounds([0.1; 3], [1.0; 3]).sum(0.3)).unwrap();
    assert_eq!(full.x(), [0.1; 3]);
}

#[test]
fn unbounded_problems_are_recognised() {
    let zero = Formula(2, |_, _| 0.0);
    assert_eq!(error(Problem::new(&zero).linear([1.0, 0.0])), Error::Unbounded);
    assert_eq!(error(Problem::new(&zero).linear([1.0, 0.0]).sum(1.0)), Error::Unbounded);

    // The hard-margin dual of three points on a line, labelled − + −. Every pair has curvature, but
    // the ray (−1, 2, −1) has none.
    let line = Formula(3, |i, j| (i * j) as f64);
    let dual = Problem::new(&line)
        .linear([1.0, -1.0, 1.0])
        .bounds([-INF, 0.0, -INF], [0.0, INF, 0.0])
        .sum(0.0);
    assert_eq!(error(dual), Error::Unbounded);
}

#[test]
fn malformed_input_is_refused() {
    let identity = Formula(2, |i, j| f64::from(i == j));
    let plain = || Problem::new(&identity);
    assert!(matches!(error(plain().linear([1.0])), Error::Length { found: 1, expected: 2, .. }));
    assert!(matches!(error(plain().linear([1.0, f64::NAN])), Error::Invalid(_)));
    assert!(matches!(error(plain().groups([1.0], Some)), Error::Invalid(_)));
    for solver in [
        Solver::new().tolerance(f64::NAN),
        Solver::new().gap(0.0),
        Solver::new().working_set(1),
        Solver::new().warm_start(&[INF, 0.0]),
    ] {
        assert!(matches!(solver.solve(&plain()), Err(Error::Invalid(_))));
    }
    assert!(Dense::new(&[1.0, 2.0]).is_err());
    for bad in [f64::NAN, INF] {
        let not_finite = Formula(3, |i, j| if i == j { 1.0 } else { bad });
        assert_eq!(
            error(Problem::new(&not_finite).linear([1.0, -1.0, 0.0]).sum(0.0)),
            Error::NotFinite
        );
        assert_eq!(error(Problem::new(&not_finite).linear([1.0, -1.0, 0.0])), Error::NotFinite);
    }
}

#[test]
fn edge_cases_have_answers() {
    let empty = Dense::new(&[]).unwrap();
    assert_eq!(Solver::new().solve(&Problem::new(&empty)).unwrap().stop(), Stop::Converged);

    let asymmetric = Dense::new(&[2.0, 2.0, 0.0, 2.0]).unwrap();
    let solution = Solver::new()
        .tolerance(1e-12)
        .solve(&Problem::new(&asymmetric).linear([-3.0, -3.0]))
        .unwrap();
    assert!(solution.x().iter().all(|x| (x - 1.0).abs() < 1e-11));

    let concave = Formula(2, |i, j| -f64::from(i == j));
    let problem = Problem::new(&concave).linear([0.1, -0.1]).bounds([-1.0; 2], [1.0; 2]).sum(0.0);
    assert_eq!(Solver::new().gap(None).solve(&problem).unwrap().x(), [-1.0, 1.0]);
}

#[test]
fn a_run_that_is_cut_short_returns_a_feasible_point_and_the_reason() {
    let random = RandomQp::generate(Shape::BadlyScaled, 200, 2, 3);
    let qp = random.as_qp();
    let matrix = Dense::new(qp.q).unwrap();
    let problem = Problem::new(&matrix)
        .linear(qp.p)
        .bounds(qp.lower, qp.upper)
        .groups(qp.sums, |i| qp.group[i]);
    let cancel = |progress: &Progress| {
        if progress.iterations > 20 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let solver = Solver::new().working_set(16);
    for (solver, stop) in [
        (solver.control(Control::new().max_iterations(25)), Stop::IterationLimit),
        (solver.control(Control::new().deadline_in(Duration::ZERO)), Stop::TimeLimit),
        (solver.control(Control::new().observer(&cancel)), Stop::Cancelled),
        (solver.tolerance(1e-30), Stop::Stalled),
    ] {
        let solution = solver.solve(&problem).unwrap();
        let found = qp.measure(solution.x(), solution.multipliers());
        assert_eq!(solution.stop(), stop);
        assert!(found.infeasibility < 1e-12 && found.stationarity.is_finite());
        match (stop, solution.audit()) {
            (Stop::Cancelled, audit) => assert_eq!(audit, None),
            (Stop::TimeLimit, _) => assert_eq!(solution.work().iterations, 0),
            (_, audit) => {
                assert!((audit.unwrap().kkt_violation() - found.stationarity).abs() < 1e-10)
            }
        }
        assert!(stop != Stop::IterationLimit || solution.work().iterations == 25);
    }
}

#[test]
fn small_units_do_not_pass_for_convergence() {
    let (small, flat) = (Formula(2, |i, j| 1e-6 * f64::from(i == j)), Formula(1, |_, _| 0.0));
    let problem = Problem::new(&small).linear([-1e-4; 2]).bounds([0.0; 2], [INF; 2]);
    assert!(Solver::new().solve(&problem).unwrap().x().iter().all(|x| (x - 100.0).abs() < 0.1));
    assert_eq!(error(Problem::new(&flat).linear([1e-4])), Error::Unbounded);
}

#[test]
fn a_huge_warm_start_still_ends_feasible() {
    let identity = Formula(2, |i, j| f64::from(i == j));
    let problem = Problem::new(&identity).sum(1.0);
    assert_eq!(Solver::new().warm_start(&[1e17, -1e17]).solve(&problem).unwrap().x(), [0.5, 0.5]);
}

#[test]
fn there_is_no_audit_when_rounding_error_dominates_the_gradient() {
    let position = |i: usize| 1e9 + i as f64;
    let products = Formula(2, |i, j| position(i) * position(j));
    let problem = Problem::new(&products).linear([1.0, -1.0]).bounds([-4.0, 0.0], [0.0, 4.0]);
    let solution = Solver::new().solve(&problem.sum(0.0)).unwrap();
    assert_eq!((solution.stop(), solution.audit()), (Stop::Stalled, None));
}
