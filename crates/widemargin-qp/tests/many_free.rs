//! Problems with more free variables than a working set holds: sets of neighbours, and ADMM on a large factor.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proptest::prelude::*;
use widemargin_qp::{Control, Matrix, Problem, Progress, Rows, SimdLevel, Solution, Solver, Stop};
use widemargin_testkit::kernels::rbf;
use widemargin_testkit::strategies::seeded;
use widemargin_testkit::{Limits, Qp};

const SIZE: usize = 1100;
/// It keeps the working set at about 400 variables, and has room for a factor of all.
const MEMORY: usize = 8 << 20;

/// How the variables are divided among sums.
#[derive(Clone, Copy, Debug)]
enum Sums {
    None,
    One,
    /// As in ν-SVC, but with a few variables in neither group.
    Two,
}

/// A classifier's dual on random points of a cube, whose labels are random too. A few variables are fixed.
struct Case {
    q: Vec<f64>,
    p: Vec<f64>,
    lower: Vec<f64>,
    upper: Vec<f64>,
    group: Vec<Option<usize>>,
    sums: Vec<f64>,
    /// Values below this are given as zero.
    cutoff: f64,
    /// How many times rows have been prepared.
    packings: AtomicUsize,
}

impl Case {
    fn new(seed: u64, (dimensions, gamma): (usize, f64), c: f64, sums: Sums) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let x = Vec::from_iter(
            (0..SIZE).map(|_| Vec::from_iter((0..dimensions).map(|_| random.f64()))),
        );
        let y = |i: usize| if i.is_multiple_of(2) { 1.0 } else { -1.0 };
        let bound = |i: usize| if i.is_multiple_of(97) { 0.0 } else { c * y(i) };
        let (group, sums): (fn(usize) -> Option<usize>, _) = match sums {
            Sums::None => (|_| None, vec![]),
            Sums::One => (|_| Some(0), vec![0.0]),
            Sums::Two => (|i| (i % 10 != 0).then_some(i % 2), vec![100.0 * c, -120.0 * c]),
        };
        Self {
            q: x.iter().flat_map(|a| x.iter().map(|b| rbf(a, b, gamma))).collect(),
            p: (0..SIZE).map(|i| -y(i)).collect(),
            lower: (0..SIZE).map(|i| bound(i).min(0.0)).collect(),
            upper: (0..SIZE).map(|i| bound(i).max(0.0)).collect(),
            group: (0..SIZE).map(group).collect(),
            sums,
            cutoff: 0.0,
            packings: 0.into(),
        }
    }

    /// Most variables end up free, and each is coupled to a few dozen.
    fn local(seed: u64, sums: Sums) -> Self {
        Self::new(seed, (4, 40.0), 20.0, sums)
    }

    /// About half end up free, and all are coupled.
    fn smooth(seed: u64, sums: Sums) -> Self {
        Self::new(seed, (12, 0.1), 3e5, sums)
    }

    fn problem(&self) -> Problem<'_> {
        let problem =
            Problem::new(self).linear(&self.p[..]).bounds(&self.lower[..], &self.upper[..]);
        problem.groups(&self.sums[..], |i| self.group[i])
    }

    fn assert_within(&self, solution: &Solution, tolerance: f64) {
        let Self { q, p, lower, upper, group, sums, .. } = self;
        let found =
            Qp { q, p, lower, upper, group, sums }.measure(solution.x(), solution.multipliers());
        found.check(Limits::new(tolerance)).unwrap();
        if let Some(audit) = solution.audit() {
            assert!((audit.objective() - found.primal).abs() < 1e-8 * found.primal.abs());
            assert!((audit.kkt_violation() - found.stationarity).abs() < 1e-6);
        }
    }

    /// Solves on one thread and on three, and checks that both give the same optimal point.
    fn assert_solves(&self, solver: Solver<'_>) -> Solution {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| solver.solve(&self.problem()).unwrap())
        });
        assert!(one == three && one.stop() == Stop::Converged && one.audit().is_some());
        self.assert_within(&one, 1e-3);
        one
    }
}

impl Matrix for Case {
    fn size(&self) -> usize {
        SIZE
    }
    fn entry(&self, i: usize, j: usize) -> f64 {
        self.q[i * SIZE + j]
    }
    fn rows(&self, rows: &[usize]) -> Box<dyn Rows<f64> + '_> {
        self.packings.fetch_add(1, Relaxed);
        Box::new(StoredRows { case: self, rows: rows.to_vec() })
    }
    fn truncation_error(&self) -> f64 {
        self.cutoff
    }
}

struct StoredRows<'a> {
    case: &'a Case,
    rows: Vec<usize>,
}

impl StoredRows<'_> {
    fn column(&self, j: usize) -> impl Iterator<Item = f64> {
        let values = self.rows.iter().map(move |i| self.case.q[j * SIZE + i]);
        values.map(|value| if value < self.case.cutoff { 0.0 } else { value })
    }
}

impl Rows<f64> for StoredRows<'_> {
    fn fill(&mut self, columns: &[usize], out: &mut [f64]) {
        for (&j, out) in columns.iter().zip(out.chunks_mut(self.rows.len())) {
            out.iter_mut().zip(self.column(j)).for_each(|(out, value)| *out = value);
        }
    }
    fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        for (&j, weight) in columns.iter().zip(weights) {
            out.iter_mut().zip(self.column(j)).for_each(|(out, value)| *out += weight * value);
        }
    }
}

fn any_sums() -> impl Strategy<Value = Sums> {
    prop::sample::select(&[Sums::None, Sums::One, Sums::Two][..])
}

fn any_level() -> impl Strategy<Value = SimdLevel> {
    prop::sample::select(Vec::from_iter(SimdLevel::available()))
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn sets_of_neighbours_reach_the_optimum(seed: u64, sums in any_sums(), level in any_level()) {
        let work = Case::local(seed, sums).assert_solves(Solver::new().simd(level).memory(MEMORY).working_set(256)).work();
        prop_assert!(work.neighbourhoods > work.rounds, "{work:?}");
    }

    #[test]
    fn admm_finishes_a_smooth_problem(seed: u64, sums in any_sums(), level in any_level()) {
        let work = Case::smooth(seed, sums).assert_solves(Solver::new().simd(level).memory(MEMORY).working_set(256)).work();
        prop_assert!((1..=8).contains(&work.factors), "{work:?}");
    }
}

#[test]
fn a_nearly_diagonal_matrix_takes_no_sets_of_neighbours() {
    let case = Case::new(1, (12, 20.0), 20.0, Sums::One);
    let work = case.assert_solves(Solver::new().memory(MEMORY).working_set(256)).work();
    assert!(work.neighbourhoods == 0 && work.iterations < 2 * SIZE as u64, "{work:?}");
}

#[test]
fn a_budget_too_small_for_the_factor_still_converges() {
    let case = Case::new(1, (12, 0.3), 3e3, Sums::One);
    let solution = Solver::new().memory(2 << 20).solve(&case.problem()).unwrap();
    case.assert_within(&solution, 1e-3);
    assert_eq!(solution.work().factors, 0);
}

/// ADMM works on a copy of the point, so a run that is cancelled within it still returns a feasible one.
#[test]
fn a_large_factor_reports_progress_and_can_be_cancelled_at_any_moment() {
    let (case, seen) = (Case::smooth(1, Sums::One), Mutex::new(Vec::new()));
    let solver = Solver::new().memory(MEMORY).working_set(256);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let record = |progress: &Progress| {
        seen.lock().unwrap().push((*progress, case.packings.load(Relaxed)));
        Continue(())
    };
    pool.install(|| solver.control(Control::new().observer(&record)).solve(&case.problem()))
        .unwrap();
    let seen = seen.into_inner().unwrap();
    let shares = Vec::from_iter(seen.iter().filter_map(|(progress, _)| progress.convergence));
    assert!(
        shares[0] == 0.0
            && shares.last() == Some(&1.0)
            && shares.iter().all(|share| (0.0..=1.0).contains(share))
    );

    // Only a factor prepares many sets of rows without taking a step. Its polls are the last of those.
    let mut polls = 0;
    let mut runs = seen.chunk_by(|a, b| a.0 == b.0).inspect(|run| polls += run.len());
    runs.find(|run| run[run.len() - 1].1 - run[0].1 > 6).expect("a factor is computed");
    for last in [polls - 8, polls - 2, polls + 5] {
        let count = AtomicUsize::new(0);
        let cancel = |_: &Progress| {
            if count.fetch_add(1, Relaxed) < last { Continue(()) } else { Break(()) }
        };
        let solution = pool
            .install(|| solver.control(Control::new().observer(&cancel)).solve(&case.problem()))
            .unwrap();
        assert_eq!(
            (solution.stop(), solution.work().factors, count.into_inner()),
            (Stop::Cancelled, 1, last + 1)
        );
        case.assert_within(&solution, f64::INFINITY);
    }
}

#[test]
fn the_iteration_limit_holds_across_sets_and_stages() {
    for case in [Case::local(1, Sums::One), Case::smooth(1, Sums::One)] {
        let solver = Solver::new().memory(MEMORY).working_set(256);
        let needed = solver.solve(&case.problem()).unwrap().work().iterations;
        for limit in [needed / 2, needed - 30] {
            let solution = solver
                .control(Control::new().max_iterations(limit))
                .solve(&case.problem())
                .unwrap();
            assert!(solution.work().iterations <= limit);
            case.assert_within(&solution, f64::INFINITY);
        }
    }
}

/// Here some directions curve downwards, so the factor fails, and the working sets must finish alone.
#[test]
fn an_indefinite_matrix_is_left_to_the_working_sets() {
    let mut case = Case::new(1, (12, 0.3), 3e3, Sums::One);
    for i in (1..SIZE).step_by(8) {
        case.q[i * SIZE + i] -= 0.01;
    }
    let solution =
        Solver::new().gap(None).memory(MEMORY).working_set(256).solve(&case.problem()).unwrap();
    case.assert_within(&solution, 1e-3);
    assert!(solution.work().factors > 0, "{:?}", solution.work());
}

/// The cutoff is coarse, so that the optimum of the cut matrix is measurably not that of the true one.
#[test]
fn the_audit_allows_for_values_that_are_cut() {
    let case = Case { cutoff: 1e-8, ..Case::local(1, Sums::One) };
    let exact = Solver::new().tolerance(1e-10).solve(&Case::local(1, Sums::One).problem()).unwrap();
    let limit = Control::new().max_iterations(exact.work().iterations);
    let cut = Solver::new().tolerance(1e-10).control(limit).solve(&case.problem()).unwrap();
    assert_ne!(cut.stop(), Stop::Converged);

    let Case { q, p, lower, upper, group, sums, .. } = &case;
    let truth = Qp { q, p, lower, upper, group, sums }.measure(cut.x(), cut.multipliers());
    let audit = cut.audit().unwrap();
    assert!((1e-7..audit.kkt_violation()).contains(&truth.stationarity), "{truth:?}");
    assert!(
        truth.primal <= audit.objective() && audit.objective() - audit.gap().unwrap() <= truth.dual
    );
    assert!(audit.kkt_violation() < 1e-3, "{audit:?}");
}
