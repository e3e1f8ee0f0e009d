//! The solver's answers, judged by the testkit and by an interior-point solver.

use std::sync::Mutex;

use clarabel::algebra::CscMatrix;
use clarabel::solver::{
    DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT, SolverStatus, ZeroConeT,
};
use proptest::prelude::*;
use widemargin_qp::{
    Audit, Dense, Matrix, Problem, RoughMatrix, Rows, SimdLevel, Solution, Solver, Stop, Workspace,
};
use widemargin_testkit::strategies::{RandomQp, Shape, qps, seeded};
use widemargin_testkit::{Limits, Qp};

fn problem<'a>(qp: Qp<'_>, matrix: &'a dyn Matrix) -> Problem<'a> {
    Problem::new(matrix).linear(qp.p).bounds(qp.lower, qp.upper).groups(qp.sums, |i| qp.group[i])
}

/// Checks optimality, and that the solver's own audit agrees with the testkit's.
fn assert_optimal(qp: Qp<'_>, solution: &Solution, tolerance: f64) {
    assert_eq!(solution.stop(), Stop::Converged, "{:?}", solution.work());
    let (found, audit) =
        (qp.measure(solution.x(), solution.multipliers()), solution.audit().unwrap());
    found.check(Limits::new(tolerance + 1e-11)).unwrap();
    let close = |a: f64, b: f64| (a - b).abs() <= 1e-10 * (1.0 + found.primal.abs());
    assert!(close(audit.objective(), found.primal), "{audit:?} against {found:?}");
    assert!(
        (audit.kkt_violation() - found.stationarity).abs() <= 1e-11,
        "{audit:?} against {found:?}"
    );
    if let Some(gap) = audit.gap().filter(|_| found.dual.is_finite()) {
        assert!(close(gap, found.primal - found.dual), "{audit:?} against {found:?}");
    }
}

fn clarabel_objective(qp: Qp<'_>) -> f64 {
    let n = qp.p.len();
    let unit =
        |i: usize, sign: f64| (0..n).map(|j| if i == j { sign } else { 0.0 }).collect::<Vec<_>>();
    let mut rows: Vec<(Vec<f64>, f64)> = Vec::new();
    rows.extend(
        (0..qp.sums.len())
            .map(|k| (qp.group.iter().map(|&g| f64::from(g == Some(k))).collect(), qp.sums[k])),
    );
    rows.extend(
        (0..n).filter(|&i| qp.lower[i] == qp.upper[i]).map(|i| (unit(i, 1.0), qp.lower[i])),
    );
    let equalities = rows.len();
    for i in (0..n).filter(|&i| qp.lower[i] < qp.upper[i]) {
        let sides = [(unit(i, 1.0), qp.upper[i]), (unit(i, -1.0), -qp.lower[i])];
        rows.extend(sides.into_iter().filter(|(_, bound)| bound.is_finite()));
    }

    let (a, b): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    let cones = [ZeroConeT(equalities), NonnegativeConeT(b.len() - equalities)];
    let a = if a.is_empty() { CscMatrix::zeros((0, n)) } else { CscMatrix::from(&a) };
    let settings = DefaultSettings { verbose: false, ..DefaultSettings::default() };
    let mut solver = DefaultSolver::new(
        &CscMatrix::from(qp.q.chunks(n)).to_triu(),
        qp.p,
        &a,
        &b,
        &cones,
        settings,
    )
    .unwrap();
    solver.solve();
    assert_eq!(solver.solution.status, SolverStatus::Solved);
    solver.solution.obj_val
}

/// A matrix whose `f32` copy has nearly the whole error that it declares, and records the columns
/// it computes.
struct Instrumented<'a> {
    exact: Dense<'a>,
    error: Option<f64>,
    is_costly: bool,
    rough_columns: Mutex<Vec<usize>>,
}

impl<'a> Instrumented<'a> {
    fn new(qp: Qp<'a>, error: Option<f64>, is_costly: bool) -> Self {
        Self { exact: Dense::new(qp.q).unwrap(), error, is_costly, rough_columns: Mutex::default() }
    }

    fn rough_entry(&self, i: usize, j: usize) -> f32 {
        let sign = |k: usize| if k.is_multiple_of(3) { 1.0 } else { -1.0 };
        (self.entry(i, j) + 1.9 * self.error.unwrap() * sign(i) * sign(j)) as f32
    }
}

impl Matrix for Instrumented<'_> {
    fn size(&self) -> usize {
        self.exact.size()
    }
    fn entry(&self, i: usize, j: usize) -> f64 {
        self.exact.entry(i, j)
    }
    fn rough(&self) -> Option<&dyn RoughMatrix> {
        self.error.map(|_| self as _)
    }
    fn is_costly(&self) -> bool {
        self.is_costly
    }
}

impl RoughMatrix for Instrumented<'_> {
    fn rows(&self, rows: &[usize]) -> Box<dyn Rows<f32> + '_> {
        Box::new(RoughRows(self, rows.to_vec()))
    }
    fn error(&self, i: usize) -> f64 {
        self.error.unwrap() + 1e-7 * self.entry(i, i)
    }
}

struct RoughRows<'a>(&'a Instrumented<'a>, Vec<usize>);

impl Rows<f32> for RoughRows<'_> {
    fn fill(&mut self, columns: &[usize], out: &mut [f32]) {
        self.0.rough_columns.lock().unwrap().extend(columns);
        let pairs = columns.iter().flat_map(|&j| self.1.iter().map(move |&i| (i, j)));
        pairs.zip(out).for_each(|((i, j), out)| *out = self.0.rough_entry(i, j));
    }
    fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        self.0.rough_columns.lock().unwrap().extend(columns);
        for (&i, out) in self.1.iter().zip(out) {
            *out += columns
                .iter()
                .zip(weights)
                .map(|(&j, w)| w * f64::from(self.0.rough_entry(i, j)))
                .sum::<f64>();
        }
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn agrees_with_clarabel(random in qps(1..=70, 0..=12), working_set in 2..=80_usize) {
        let qp = random.as_qp();
        let matrix = Dense::new(qp.q).unwrap();
        let theirs = clarabel_objective(qp);
        for level in SimdLevel::available() {
            let solution = Solver::new().tolerance(1e-8).working_set(working_set).simd(level).solve(&problem(qp, &matrix)).unwrap();
            assert_optimal(qp, &solution, 1e-8);
            let ours = solution.audit().unwrap().objective();
            prop_assert!((ours - theirs).abs() <= 1e-6 * (1.0 + theirs.abs()), "{ours} against {theirs}");
        }
    }

    #[test]
    fn is_optimal_in_f64_whatever_the_copy_cache_and_budget(
        random in qps(100..=260, 0..=3),
        error in prop::sample::select(&[None, Some(1e-7), Some(1e-4), Some(3e-3)][..]),
        is_costly: bool,
        shrinking in prop::bool::weighted(0.8),
        memory in prop::sample::select(&[0, 80_000, 1 << 30][..]),
        tolerance in prop::sample::select(&[1e-2, 1e-7][..]),
    ) {
        let qp = random.as_qp();
        let matrix = Instrumented::new(qp, error, is_costly);
        let solver = Solver::new().tolerance(tolerance).working_set(32).memory(memory).shrinking(shrinking);
        assert_optimal(qp, &solver.solve(&problem(qp, &matrix)).unwrap(), tolerance);
    }

    #[test]
    fn any_warm_start_ends_at_the_optimum_and_the_optimum_takes_no_step(random in qps(2..=90, 0..=3), guess in -5.0..5.0) {
        let qp = random.as_qp();
        let matrix = Dense::new(qp.q).unwrap();
        let (problem, guess) = (problem(qp, &matrix), vec![guess; qp.p.len()]);
        let first = Solver::new().tolerance(1e-8).warm_start(&guess).solve(&problem).unwrap();
        assert_optimal(qp, &first, 1e-8);
        let second = Solver::new().tolerance(1e-6).warm_start(first.x()).solve(&problem).unwrap();
        prop_assert_eq!((second.work().iterations, second.x()), (0, first.x()));
    }

    #[test]
    fn a_resumed_run_is_optimal(
        random in qps(100..=260, 0..=3),
        error in prop::sample::select(&[None, Some(1e-7), Some(1e-4), Some(3e-3)][..]),
        is_costly: bool,
        memory in prop::sample::select(&[80_000, 1 << 30][..]),
    ) {
        let (qp, solver) = (random.as_qp(), Solver::new().tolerance(1e-6).working_set(32).memory(memory));
        let matrix = Instrumented::new(qp, error, is_costly);
        let mut workspace = Workspace::new(&matrix);
        let mut last = solver.solve_in(&problem(qp, &matrix), &mut workspace).unwrap();
        for step in 1..=3 {
            let p: Vec<f64> = qp.p.iter().enumerate().map(|(i, p)| if i % 7 == step { -p } else { *p }).collect();
            let qp = Qp { p: &p, ..qp };
            last = solver.resume(&last).solve_in(&problem(qp, &matrix), &mut workspace).unwrap();
            assert_optimal(qp, &last, 1e-6);
        }
    }

    #[test]
    fn a_run_resumed_from_a_scaled_solution_is_optimal(
        random in qps(100..=260, 0..=3), error in prop::sample::select(&[None, Some(1e-7), Some(1e-4)][..]), factor in 0.3..4.0,
    ) {
        let (qp, solver) = (random.as_qp(), Solver::new().tolerance(1e-6));
        let matrix = Instrumented::new(qp, error, false);
        let first = solver.solve(&problem(qp, &matrix)).unwrap();
        let [p, lower, upper, sums] = [qp.p, qp.lower, qp.upper, qp.sums].map(|values| Vec::from_iter(values.iter().map(|value| factor * value)));
        for p in [qp.p, &p] {
            let grown = Qp { p, lower: &lower, upper: &upper, sums: &sums, ..qp };
            let problem = problem(grown, &matrix);
            assert_optimal(grown, &solver.resume(&first.clone().scaled(factor, &problem)).solve(&problem).unwrap(), 1e-6);
        }
    }

    #[test]
    fn the_audit_is_skipped_only_when_the_product_is_accurate(
        random in qps(100..=260, 0..=3), error in prop::sample::select(&[1e-9, 1e-7, 1e-4][..]),
    ) {
        let qp = random.as_qp();
        let matrix = Instrumented::new(qp, Some(error), false);
        let solution = Solver::new().tolerance(1e-4).always_audit(false).solve(&problem(qp, &matrix)).unwrap();
        qp.measure(solution.x(), solution.multipliers()).check(Limits::new(2e-4)).unwrap();
        for (row, found) in qp.q.chunks(qp.p.len()).zip(solution.product()).filter(|_| solution.audit().is_none()) {
            prop_assert!((widemargin_testkit::kernels::linear(row, solution.x()) - found).abs() <= 1e-4);
        }
    }

    #[test]
    fn a_tolerance_may_depend_on_the_answer(random in qps(20..=120, 0..=3)) {
        let (qp, tolerance) = (random.as_qp(), |audit: &Audit| 1e-9 * (1.0 + audit.quadratic()));
        let solution = Solver::new().adaptive_tolerance(&tolerance).solve(&problem(qp, &Dense::new(qp.q).unwrap())).unwrap();
        assert_optimal(qp, &solution, tolerance(solution.audit().unwrap()));
    }

    #[test]
    fn an_audit_of_a_poor_answer_brackets_the_optimum(random in qps(5..=60, 0..=3)) {
        let qp = random.as_qp();
        let matrix = Dense::new(qp.q).unwrap();
        let problem = problem(qp, &matrix);
        let poor = Solver::new().control(widemargin_qp::Control::new().max_iterations(1)).solve(&problem).unwrap();
        let (audit, optimum) = (problem.audit(poor.x()).unwrap(), clarabel_objective(qp));
        let slack = 1e-6 * (1.0 + optimum.abs());
        prop_assert!(audit.infeasibility() < 1e-12 && optimum <= audit.objective() + slack);
        prop_assert!(audit.gap().is_none_or(|gap| audit.objective() - gap <= optimum + slack));
    }
}

#[test]
fn problems_of_the_tested_size_shrink_unshrink_recheck_and_fall_back_to_f64() {
    let random = RandomQp::generate(Shape::Overlapping, 260, 2, 1);
    let work = |error| {
        let matrix = Instrumented::new(random.as_qp(), Some(error), false);
        let solution = Solver::new()
            .tolerance(1e-7)
            .working_set(32)
            .solve(&problem(random.as_qp(), &matrix))
            .unwrap();
        assert_optimal(random.as_qp(), &solution, 1e-7);
        solution.work()
    };
    let refined = work(1e-4);
    assert!(refined.shrinks > 0 && refined.restores > 0 && refined.checks > 1, "{refined:?}");
    assert!(
        refined.rough_rounds == refined.rounds && refined.checked_rows < 260 * refined.checks,
        "{refined:?}"
    );
    let fallen_back = work(0.1);
    assert!(
        0 < fallen_back.rough_rounds && fallen_back.rough_rounds < fallen_back.rounds,
        "{fallen_back:?}"
    );
}

#[test]
fn one_large_variable_forces_f64_only_if_its_error_rivals_the_gradient() {
    // The first variable goes to 1,000, as a row with that many copies would.
    const N: usize = 200;
    let q: Vec<f64> = (0..N * N).map(|k| f64::from(k > 0 && k / N == k % N)).collect();
    let (mut p, mut upper) = ([-0.5; N], [1.0; N]);
    (p[0], upper[0]) = (-1.0, 1000.0);
    let qp = Qp { q: &q, p: &p, lower: &[0.0; N], upper: &upper, group: &[None; N], sums: &[] };
    let stays_in_f32 = |error| {
        let matrix = Instrumented::new(qp, Some(error), false);
        let solution = Solver::new().tolerance(1e-3).solve(&problem(qp, &matrix)).unwrap();
        assert_optimal(qp, &solution, 1e-3);
        solution.work().rough_rounds == solution.work().rounds
    };
    assert!(stays_in_f32(3e-5));
    assert!(!stays_in_f32(3e-4));
}

#[test]
fn a_costly_column_is_computed_once_if_the_budget_allows() {
    let random = RandomQp::generate(Shape::Unbalanced, 260, 1, 2);
    let repeats = |memory| {
        let matrix = Instrumented::new(random.as_qp(), Some(1e-7), true);
        Solver::new()
            .working_set(32)
            .memory(memory)
            .solve(&problem(random.as_qp(), &matrix))
            .unwrap();
        let mut columns = matrix.rough_columns.into_inner().unwrap();
        columns.sort_unstable();
        columns.windows(2).filter(|pair| pair[0] == pair[1]).count()
    };
    assert_eq!(repeats(1 << 30), 0);
    assert!(repeats(80_000) > 0);
}

#[test]
fn a_workspace_keeps_the_columns_of_its_own_matrix() {
    let random = RandomQp::generate(Shape::Unbalanced, 260, 1, 2);
    let [matrix, other] = [0, 1].map(|_| Instrumented::new(random.as_qp(), Some(1e-7), true));
    let (solver, mut workspace) =
        (Solver::new().working_set(32).always_audit(false), Workspace::new(&matrix));
    let mut columns = || {
        let solution = solver.solve_in(&problem(random.as_qp(), &matrix), &mut workspace).unwrap();
        assert_eq!((solution.stop(), solution.work().checks), (Stop::Converged, 0));
        std::mem::take(&mut *matrix.rough_columns.lock().unwrap()).len()
    };
    let (first, second) = (columns(), columns());
    assert!(10 * second < first, "{first} and then {second}");
    assert!(solver.solve_in(&problem(random.as_qp(), &other), &mut workspace).is_err());
}
