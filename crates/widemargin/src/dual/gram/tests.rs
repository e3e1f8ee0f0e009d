//! The optimiser on a kernel matrix takes each of its shortcuts, and its audit is that of a full evaluation.

use proptest::prelude::*;
use widemargin_core::{Features, Stop};
use widemargin_kernel::{Kernel, KernelMatrix, Shortcuts};
use widemargin_qp::{Audit, Matrix, Problem, Solution, Solver, Work};
use widemargin_testkit::strategies::{Dataset, Shape, seeded};

use super::*;
use crate::dual::formulation::{DualProblem, Formulation};

/// The sizes and budgets are those of the property tests, so this shows that those reach
/// shrinking, rounds in `f32` and partial checks.
#[test]
fn the_partial_check_equals_a_full_recomputation() {
    for (columns, density) in [(3, 1.0), (200, 1.0), (40, 0.12), (400, 0.04)] {
        let mut data = Dataset::generate(Shape::Separable, 250, columns, 2, density, 1);
        data.x.iter_mut().for_each(|row| row[0] *= 4.0);
        let (y, rows) = (data.signs(), (0..250).collect::<Vec<_>>());
        let gram = Gram::from(KernelMatrix::new(&Kernel::rbf(0.05), &data.x).unwrap());
        let matrix = gram.submatrix(&rows);
        let problem = Formulation::Svc { has_bias: true }.on(&y, &[1.0; 250]).to_qp(&matrix);

        let solution = Solver::new().tolerance(1e-11).memory(24_000).solve(&problem).unwrap();
        let work = solution.work();
        assert!(work.shrinks > 0 && work.restores > 0 && work.rough_rounds > 1, "{work:?}");
        assert!(work.checks > 1 && work.checked_rows < 200 * work.checks, "{work:?}");

        assert_equals_full(&problem, &solution, 1e-12);
    }
}

/// These problems are large enough for sampled working sets, a check that computes only one
/// triangle, and pairs of variables that share their kernel values.
#[test]
fn the_partial_check_equals_a_full_recomputation_in_a_large_regression() {
    for (columns, density) in [(2, 1.0), (9, 1.0), (40, 0.12)] {
        let data = Dataset::generate(Shape::Overlapping, 2500, columns, 2, density, 1);
        let rows: Vec<usize> = (0..5000).map(|k| k / 2).collect();
        let gram = Gram::from(KernelMatrix::new(&Kernel::rbf(0.02), &data.x).unwrap());
        let matrix = gram.submatrix(&rows);
        let problem =
            Formulation::Svr { epsilon: 0.4 }.on(&data.signs(), &[3.0; 2500]).to_qp(&matrix);
        let solution = Solver::new().solve(&problem).unwrap();
        let work = solution.work();
        let rows_per_check = work.checked_rows / work.checks;
        assert!(work.rough_rounds > 3 && (1000..5000).contains(&rows_per_check), "{work:?}");
        assert_equals_full(&problem, &solution, 1e-8);
    }
}

/// Without a cache, each fold of a calibration or cell of a search would index the sparse rows and compute their values again.
#[test]
fn sparse_rows_are_cached_at_a_cost_at_which_dense_ones_are_not() {
    for (columns, density, is_cached) in [(128, 1.0, false), (300, 0.2, true)] {
        let data = Dataset::generate(Shape::Overlapping, 1000, columns, 2, density, 1);
        let matrix = KernelMatrix::new(&Kernel::rbf(0.01), &data.x).unwrap();
        let cost = matrix.cost().unwrap();
        assert!((100..170).contains(&cost), "{cost}");
        assert_eq!(Gram::from(matrix).is_costly(), is_cached);
    }
}

/// Most rows of a machine may be support vectors, and then a part of the matrix is too little.
#[test]
fn a_small_machine_has_room_to_cache_its_whole_matrix() {
    let data = Dataset::generate(Shape::Overlapping, 300, 400, 2, 1.0, 1);
    let gram = Gram::from(KernelMatrix::new(&Kernel::rbf(0.01), &data.x).unwrap());
    let for_cache = smo_memory_need(&gram, 2000).enough - tuning::PREFETCHED_SET_BYTES;
    assert!(for_cache >= 2000 * 2000 * size_of::<f32>(), "{for_cache}");
}

fn assert_equals_full(problem: &Problem<'_>, solution: &Solution, within: f64) {
    let figures = |audit: &Audit| {
        [
            audit.objective(),
            audit.gap().unwrap(),
            audit.kkt_violation(),
            audit.multipliers().iter().sum(),
        ]
    };
    let partial = figures(solution.audit().unwrap());
    let full = figures(&problem.audit(solution.x()).unwrap());
    let is_close = partial.iter().zip(full).all(|(a, b)| (a - b).abs() < within);
    assert!(is_close, "{partial:?} against {full:?}");
}

/// Rows in eight clusters that one-hot features tell apart.
fn clusters(seed: u64, rows: usize) -> Vec<[f64; 12]> {
    let mut random = fastrand::Rng::with_seed(seed);
    let row = |_| {
        let cluster = 4 + random.usize(..8);
        std::array::from_fn(|j| if j < 4 { random.f64() } else { f64::from(j == cluster) })
    };
    (0..rows).map(row).collect()
}

/// Solves a machine as training does, and checks the audit against one on a matrix that cuts and skips nothing.
fn solve_and_audit(
    x: &[[f64; 12]],
    gamma: f64,
    c: f64,
    formulation: Formulation,
    target: fn(&[f64; 12]) -> f64,
) -> (Work, f64) {
    let (kernel, view) =
        (Kernel::rbf(gamma), Features::dense(x.as_flattened(), x.len(), 12).unwrap());
    let shortcuts = Shortcuts { negligible: 1e-18, may_skip: true, ..Shortcuts::default() };
    let gram = Gram::from(KernelMatrix::with_shortcuts(&kernel, view, None, shortcuts).unwrap());
    let (rows, y) = ((0..x.len()).collect(), x.iter().map(target).collect());
    let arranged = arrange(&gram, Subproblem { rows, y, penalties: vec![c; x.len()], centre: 0.0 });
    let rows = arranged.variable_rows(formulation.variables_per_row());
    let (matrix, dual) = (gram.submatrix(&rows), formulation.on(&arranged.y, &arranged.penalties));
    let (solver, plain) = (
        Solver::new().working_set(256).memory(32 << 20),
        Gram::from(KernelMatrix::new(&kernel, &view).unwrap()),
    );
    let assert_audit = |dual: DualProblem<'_>, solution: &Solution| {
        assert_eq!(solution.stop(), Stop::Converged);
        let rounding = 1e-13 * solution.x().iter().map(|u| u.abs()).sum::<f64>() * c.max(100.0);
        assert_equals_full(&dual.to_qp(&plain.submatrix(&rows)), solution, rounding);
    };
    let solution = solver.solve(&dual.to_qp(&matrix)).unwrap();
    assert_audit(dual, &solution);

    // The next C of a search inherits the error bound.
    let penalties = vec![1.5 * c; x.len()];
    let next = formulation.on(&arranged.y, &penalties);
    let start = solution.clone().scaled(1.5, &next.to_qp(&matrix));
    assert_audit(next, &solver.resume(&start).solve(&next.to_qp(&matrix)).unwrap());
    (solution.work(), matrix.density())
}

fn wave(row: &[f64; 12]) -> f64 {
    (9.0 * row[0]).sin() + (7.0 * row[1]).cos() * row[2]
}

fn any_machine() -> impl Strategy<Value = (Formulation, fn(&[f64; 12]) -> f64)> {
    let label: fn(&[f64; 12]) -> f64 = |row| wave(row).signum();
    (0..6_usize).prop_map(move |kind| match kind {
        0 | 1 => (Formulation::Svc { has_bias: kind == 0 }, label),
        2 => (Formulation::NuSvc { nu: 0.1, smallest_margin: 1e-4 }, label),
        3 => (Formulation::OneClass { nu: 0.1 }, label),
        4 => (Formulation::Svr { epsilon: 0.05 }, wave as _),
        _ => (Formulation::NuSvr { nu: 0.1 }, wave as _),
    })
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn every_machine_skips_tiles_and_solves_neighbours_together(seed: u64, (formulation, target) in any_machine()) {
        let (work, density) = solve_and_audit(&clusters(seed, 2400), 16.0, 4.0, formulation, target);
        prop_assert!(density < 0.4 && work.neighbourhoods > work.rounds && work.rough_rounds == work.rounds, "{density}, {work:?}");
    }
}

/// The bound on all of the path would leave every row in doubt.
#[test]
fn a_local_error_bound_spares_the_check_many_rows() {
    let label = |row: &[f64; 12]| (row[0] - 0.5 + 0.2 * (1e4 * row[1]).sin()).signum();
    let (work, _) = solve_and_audit(
        &clusters(1, 12_000),
        32.0,
        300.0,
        Formulation::Svc { has_bias: true },
        label,
    );
    assert!(work.checked_rows < 8000 * work.checks, "{work:?}");
}

#[test]
fn admm_finishes_a_regression_and_a_machine_with_two_sums() {
    let noise = |row: &[f64; 12]| (1e4 * row[0]).sin();
    for formulation in [Formulation::Svr { epsilon: 0.1 }, Formulation::NuSvr { nu: 0.4 }] {
        let (work, _) = solve_and_audit(&clusters(1, 1500), 0.7, 1e4, formulation, noise);
        assert!(work.factors > 0, "{work:?}");
    }
}
