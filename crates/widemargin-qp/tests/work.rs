//! Ceilings on counted work, which guard the solver's speed without a clock.
//!
//! Rounding differs between processors and SIMD levels, and sends the solver along another path. So
//! each ceiling is about 1.4 times the largest count seen at the AVX2 and scalar levels, over twenty
//! values of γ that differ in the seventh digit. Running with `--nocapture` prints the counts.

use std::sync::atomic::{AtomicU64, Ordering};

use widemargin_qp::{
    Matrix, Problem, RoughMatrix, Rows, SimdLevel, Solution, Solver, Stop, Workspace,
};
use widemargin_testkit::kernels;
use widemargin_testkit::strategies::{Dataset, Shape};

struct Ceilings {
    rounds: u64,
    steps: u64,
    newton_steps: u64,
    f32_values: u64,
    f64_values: u64,
}

/// The RBF kernel matrix of two overlapping classes in four dimensions, which counts the values
/// that it is asked for.
struct CountingKernel {
    labels: Vec<f64>,
    values: Vec<f64>,
    is_costly: bool,
    f32_values: AtomicU64,
    f64_values: AtomicU64,
}

impl CountingKernel {
    fn new(rows: usize, gamma: f64) -> Self {
        let data = Dataset::generate(Shape::Overlapping, rows, 4, 2, 1.0, 1);
        let pairs = data.x.iter().flat_map(|x| data.x.iter().map(move |z| (x, z)));
        Self {
            labels: data.signs(),
            values: pairs.map(|(x, z)| kernels::rbf(x, z, gamma)).collect(),
            is_costly: false,
            f32_values: AtomicU64::new(0),
            f64_values: AtomicU64::new(0),
        }
    }

    fn costly(self) -> Self {
        Self { is_costly: true, ..self }
    }

    /// The dual of a C-SVC, in the variables `αᵢyᵢ`.
    fn dual(&self, c: f64) -> Problem<'_> {
        let from_labels =
            |f: &dyn Fn(f64) -> f64| Vec::from_iter(self.labels.iter().map(|&y| f(y)));
        Problem::new(self)
            .linear(from_labels(&|y| -y))
            .bounds(from_labels(&|y| (c * y).min(0.0)), from_labels(&|y| (c * y).max(0.0)))
            .sum(0.0)
    }

    /// At each SIMD level, checks that `solve` converges within the ceilings.
    fn assert_work(&self, ceilings: Ceilings, solve: impl Fn(Solver<'_>) -> Solution) {
        for level in SimdLevel::available() {
            self.reset_counts();
            let solution = solve(Solver::new().simd(level));
            assert_eq!(solution.stop(), Stop::Converged);
            let work = solution.work();
            let counts = [
                ("rounds", work.rounds, ceilings.rounds),
                ("steps", work.iterations, ceilings.steps),
                ("Newton steps", work.newton_steps, ceilings.newton_steps),
                ("f32 values", self.f32_values.load(Ordering::Relaxed), ceilings.f32_values),
                ("f64 values", self.f64_values.load(Ordering::Relaxed), ceilings.f64_values),
            ];
            println!("{level:?}, as (what, count, ceiling): {counts:?}");
            for (what, count, ceiling) in counts {
                assert!(count <= ceiling, "{level:?} took {count} {what}, and may take {ceiling}");
            }
        }
    }

    fn reset_counts(&self) {
        self.f32_values.store(0, Ordering::Relaxed);
        self.f64_values.store(0, Ordering::Relaxed);
    }
}

impl Matrix for CountingKernel {
    fn size(&self) -> usize {
        self.labels.len()
    }
    fn entry(&self, i: usize, j: usize) -> f64 {
        self.f64_values.fetch_add(1, Ordering::Relaxed);
        self.values[i * self.size() + j]
    }
    fn rows(&self, rows: &[usize]) -> Box<dyn Rows<f64> + '_> {
        let (rows, count) = (rows.to_vec(), &self.f64_values);
        Box::new(CountingRows { kernel: self, rows, count, round: |value| value })
    }
    fn rough(&self) -> Option<&dyn RoughMatrix> {
        Some(self)
    }
    fn is_costly(&self) -> bool {
        self.is_costly
    }
}

impl RoughMatrix for CountingKernel {
    fn rows(&self, rows: &[usize]) -> Box<dyn Rows<f32> + '_> {
        let (rows, count) = (rows.to_vec(), &self.f32_values);
        Box::new(CountingRows { kernel: self, rows, count, round: |value| value as f32 })
    }
    fn error(&self, _i: usize) -> f64 {
        f32::EPSILON.into()
    }
}

struct CountingRows<'a, F> {
    kernel: &'a CountingKernel,
    rows: Vec<usize>,
    count: &'a AtomicU64,
    round: F,
}

impl<T, F: Fn(f64) -> T> CountingRows<'_, F> {
    fn column(&self, j: usize) -> impl Iterator<Item = T> {
        self.count.fetch_add(self.rows.len() as u64, Ordering::Relaxed);
        let column = &self.kernel.values[j * self.kernel.size()..];
        self.rows.iter().map(|&i| (self.round)(column[i]))
    }
}

impl<T: Into<f64>, F: Fn(f64) -> T + Send> Rows<T> for CountingRows<'_, F> {
    fn fill(&mut self, columns: &[usize], out: &mut [T]) {
        for (&j, out) in columns.iter().zip(out.chunks_mut(self.rows.len())) {
            out.iter_mut().zip(self.column(j)).for_each(|(out, value)| *out = value);
        }
    }
    fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        for (&j, weight) in columns.iter().zip(weights) {
            for (out, value) in out.iter_mut().zip(self.column(j)) {
                *out += weight * value.into();
            }
        }
    }
}

#[test]
fn an_easy_problem_in_one_working_set() {
    let kernel = CountingKernel::new(1000, 1.0);
    let ceilings = Ceilings {
        rounds: 2,
        steps: 520,
        newton_steps: 8,
        f32_values: 600_000,
        f64_values: 157_000,
    };
    kernel.assert_work(ceilings, |solver| solver.solve(&kernel.dual(1.0)).unwrap());
}

/// Without Newton steps this takes about eighty times as many steps.
#[test]
fn a_large_c() {
    let kernel = CountingKernel::new(600, 0.5);
    let ceilings = Ceilings {
        rounds: 6,
        steps: 8_400,
        newton_steps: 19,
        f32_values: 550_000,
        f64_values: 100_000,
    };
    kernel.assert_work(ceilings, |solver| solver.solve(&kernel.dual(1e4)).unwrap());
}

#[test]
fn a_problem_of_several_working_sets() {
    let kernel = CountingKernel::new(3000, 1.0);
    let ceilings = Ceilings {
        rounds: 12,
        steps: 6_200,
        newton_steps: 19,
        f32_values: 12_200_000,
        f64_values: 890_000,
    };
    kernel.assert_work(ceilings, |solver| solver.solve(&kernel.dual(10.0)).unwrap());
}

/// Over a thousand variables are free.
#[test]
fn a_narrow_kernel() {
    let kernel = CountingKernel::new(4000, 12.0);
    let ceilings = Ceilings {
        rounds: 44,
        steps: 37_000,
        newton_steps: 12,
        f32_values: 120_000_000,
        f64_values: 3_800_000,
    };
    kernel.assert_work(ceilings, |solver| solver.solve(&kernel.dual(100.0)).unwrap());
}

/// Most variables start on their final bound, so without shrinking this takes three times the values.
#[test]
fn a_run_resumed_at_a_slightly_larger_c() {
    let kernel = CountingKernel::new(2000, 2.0);
    let ceilings = Ceilings {
        rounds: 120,
        steps: 23_000,
        newton_steps: 22,
        f32_values: 7_500_000,
        f64_values: 330_000,
    };
    kernel.assert_work(ceilings, |solver| {
        let (solver, problem) = (solver.working_set(64), kernel.dual(102.0));
        let start = solver.solve(&kernel.dual(100.0)).unwrap().scaled(1.02, &problem);
        kernel.reset_counts();
        solver.resume(&start).solve(&problem).unwrap()
    });
}

/// Without the cache this takes twice the values.
#[test]
fn a_costly_matrix() {
    let kernel = CountingKernel::new(1500, 1.0).costly();
    let ceilings = Ceilings {
        rounds: 30,
        steps: 5_100,
        newton_steps: 13,
        f32_values: 1_730_000,
        f64_values: 270_000,
    };
    kernel.assert_work(ceilings, |solver| solver.solve(&kernel.dual(10.0)).unwrap());
}

/// The columns that are needed fit the budget only once shrinking has shortened them.
#[test]
fn a_costly_matrix_that_overflows_its_cache() {
    let kernel = CountingKernel::new(2500, 2.0).costly();
    let ceilings = Ceilings {
        rounds: 200,
        steps: 75_000,
        newton_steps: 80,
        f32_values: 13_600_000,
        f64_values: 665_000,
    };
    kernel.assert_work(ceilings, |solver| {
        solver.memory(4_000_000).solve(&kernel.dual(100.0)).unwrap()
    });
}

/// Each value is computed once for all three runs, and never in `f32`. The matrix is padded to 160 rows.
#[test]
fn a_small_problem_at_several_c() {
    let kernel = CountingKernel::new(150, 1.0);
    let ceilings = Ceilings {
        rounds: 2,
        steps: 210,
        newton_steps: 8,
        f32_values: 0,
        f64_values: 150 * (160 + 3),
    };
    kernel.assert_work(ceilings, |solver| {
        let mut workspace = Workspace::new(&kernel);
        let [.., last] =
            [0.1, 1.0, 10.0].map(|c| solver.solve_in(&kernel.dual(c), &mut workspace).unwrap());
        last
    });
}

/// One triangle, and the diagonal once more.
#[test]
fn a_tiny_problem() {
    let kernel = CountingKernel::new(10, 1.0);
    let ceilings =
        Ceilings { rounds: 1, steps: 30, newton_steps: 0, f32_values: 0, f64_values: 55 + 10 };
    kernel.assert_work(ceilings, |solver| solver.solve(&kernel.dual(1.0)).unwrap());
}
