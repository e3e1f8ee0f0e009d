//! Refusals, limits and edge cases.

use std::ops::ControlFlow;
use std::time::Duration;

use widemargin_primal::{
    Control, DataError, Error, Features, Loss, Method, Problem, Progress, Solver, Stop,
};

const METHODS: [Method; 4] =
    [Method::Auto, Method::Subgradient, Method::Newton, Method::Coordinate];
const X: [[f64; 1]; 2] = [[-1.0], [1.0]];
const Y: [f64; 2] = [-1.0, 1.0];

fn two_points() -> Problem<'static> {
    Problem::new(&X, &Y).unwrap()
}

#[test]
fn bad_problems_and_settings_are_named() {
    let (solver, problem) = (Solver::new(), two_points());
    for (solver, problem, cause) in [
        (solver, Problem::new(&X, &[0.0, 1.0]).unwrap(), "−1 or +1"),
        (solver, Problem::new(&X, &[1.0]).unwrap(), "1 labels"),
        (solver, Problem::new(&X, &[1.0, 1.0]).unwrap(), "each label"),
        (solver, problem.c(f64::INFINITY), "C must be"),
        (solver, problem.sample_weights(&[1.0, f64::NAN]), "a weight must be"),
        (solver, problem.sample_weights(&[0.0, 0.0]), "a positive weight"),
        (solver, Problem::new(&[[-1e200], [1e200]], &Y).unwrap(), "overflows"),
        (solver.gap(0.0), problem, "must be positive"),
        (solver.epochs(5), problem, "only the subgradient"),
        (solver.method(Method::Newton).batch(5), problem, "only the subgradient"),
        (solver.method(Method::Subgradient).epochs(0), problem, "at least 1"),
        (solver.method(Method::Subgradient).tolerance(1e-3), problem, "tolerance"),
    ] {
        let message = solver.solve(&problem).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let with_nan = solver.solve(&Problem::new(&[[0.0], [f64::NAN]], &Y).unwrap());
    assert_eq!(with_nan, Err(Error::Data(DataError::NotFinite { row: 1, column: 0 })));
    assert!(
        problem.objective(&[1.0, 2.0], 0.0).is_err()
            && problem.bias(false).objective(&[1.0], 1.0).is_err()
    );
    assert!(solver.method(Method::Newton).stream().is_err());
}

#[test]
fn limits_stop_every_method() {
    let cancel = |_: &Progress| ControlFlow::Break(());
    for method in METHODS {
        for (control, stop) in [
            (Control::new().max_iterations(0), Stop::IterationLimit),
            (Control::new().deadline_in(Duration::ZERO), Stop::TimeLimit),
            (Control::new().observer(&cancel), Stop::Cancelled),
        ] {
            let solution =
                Solver::new().method(method).control(control).solve(&two_points()).unwrap();
            assert_eq!(
                (solution.stop(), solution.objective(), solution.lower_bound()),
                (stop, 2.0, 0.0)
            );
        }
    }
}

#[test]
fn a_gap_that_is_out_of_reach_ends_by_itself() {
    let x: Vec<[f64; 2]> =
        (0..50).map(|i| [f64::from(i * 7 % 11).sqrt(), f64::from(i * 5 % 13).sqrt()]).collect();
    let y: Vec<f64> = (0..50).map(|i| if i % 3 == 0 { 1.0 } else { -1.0 }).collect();
    let problem = Problem::new(&x, &y).unwrap().loss(Loss::SquaredHinge);
    for method in METHODS {
        assert_eq!(
            Solver::new().method(method).gap(1e-300).solve(&problem).unwrap().stop(),
            Stop::Stalled
        );
    }
    let solver = Solver::new().method(Method::Subgradient).gap(1e-300).epochs(7);
    assert_eq!(solver.solve(&problem).unwrap().stop(), Stop::IterationLimit);
}

#[test]
fn data_without_information_gives_the_larger_class() {
    for (method, x) in METHODS
        .into_iter()
        .flat_map(|method| [vec![], vec![0.0], vec![7.0]].map(|row| (method, vec![row; 3])))
    {
        let solution = Solver::new()
            .method(method)
            .solve(&Problem::new(&x, &[1.0, -1.0, -1.0]).unwrap())
            .unwrap();
        assert!(
            solution.stop().is_finished() && solution.sparse_weights().is_empty(),
            "{solution:?}"
        );
        assert!(
            (solution.bias() + 1.0).abs() < 1e-6 && (solution.objective() - 2.0).abs() < 1e-5,
            "{solution:?}"
        );
    }
}

#[test]
fn a_huge_index_costs_nothing() {
    let x = Features::csr(&[0_u32, 1, 2], &[0_u32, 2_000_000_000], &[1.0, 1.0], 1 << 31).unwrap();
    for method in METHODS {
        let solution = Solver::new().method(method).solve(&Problem::new(&x, &Y).unwrap()).unwrap();
        let &[(0, first), (2_000_000_000, last)] = solution.sparse_weights() else {
            panic!("{solution:?}")
        };
        assert!((first + 1.0).abs() < 1e-2 && (last - 1.0).abs() < 1e-2, "{solution:?}");
    }
}

#[test]
fn a_stream_whose_passes_differ_is_refused() {
    let second_pass = |batches: &[Problem<'_>]| {
        let mut stream = Solver::new().stream()?;
        stream.feed(&two_points())?;
        stream.end_pass()?;
        batches.iter().try_for_each(|batch| stream.feed(batch))?;
        stream.end_pass()
    };
    assert_eq!(second_pass(&[two_points()]), Ok(None));
    let wider = Problem::new(&[[-1.0, 1.0], [1.0, 1.0]], &Y).unwrap();
    for batches in [&[][..], &[two_points(); 2], &[wider], &[two_points().bias(false)]] {
        assert!(second_pass(batches).unwrap_err().to_string().contains("the same"));
    }
}
