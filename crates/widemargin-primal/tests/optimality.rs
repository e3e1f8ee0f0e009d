//! Every method reaches the optimum, and the testkit's own arithmetic confirms its certificate.

mod support;

use proptest::prelude::*;
use support::levels;
use widemargin_primal::{
    Control, Error, Features, Loss, Method, Problem, SimdLevel, Solution, Solver, Stop,
};
use widemargin_testkit::kernels::linear;
use widemargin_testkit::strategies::{Dataset, Shape, datasets, log_uniform, seeded};
use widemargin_testkit::{Limits, Linear};

#[derive(Clone, Debug)]
struct Case {
    data: Dataset,
    y: Vec<f64>,
    penalties: Vec<f64>,
    is_squared: bool,
    has_bias: bool,
}

impl Case {
    fn new(data: Dataset, c: f64, [is_weighted, is_squared, has_bias]: [bool; 3]) -> Self {
        let weight = |i: usize| if i % 9 == 8 { 0.0 } else { 0.25 * (1 + i * 7 % 12) as f64 };
        let penalties =
            (0..data.x.len()).map(|i| if is_weighted { c * weight(i) } else { c }).collect();
        Self { y: data.signs(), data, penalties, is_squared, has_bias }
    }

    fn rows(&self, range: std::ops::Range<usize>) -> Problem<'_> {
        let loss = if self.is_squared { Loss::SquaredHinge } else { Loss::Hinge };
        let problem = Problem::new(&self.data.x[range.clone()], &self.y[range.clone()]).unwrap();
        problem.sample_weights(&self.penalties[range]).loss(loss).bias(self.has_bias)
    }

    fn problem(&self) -> Problem<'_> {
        self.rows(0..self.y.len())
    }

    fn oracle(&self) -> Linear<'_> {
        let &Self { is_squared, has_bias, .. } = self;
        Linear { x: &self.data.x, y: &self.y, c: &self.penalties, is_squared, has_bias }
    }

    fn optimum(&self) -> Solution {
        Solver::new().method(Method::Newton).gap(1e-7).solve(&self.problem()).unwrap()
    }

    fn streamed(&self, solver: Solver<'_>, batch: usize) -> Solution {
        let (mut stream, n) = (solver.stream().unwrap(), self.y.len());
        loop {
            (0..n)
                .step_by(batch)
                .for_each(|start| stream.feed(&self.rows(start..n.min(start + batch))).unwrap());
            if let Some(solution) = stream.end_pass().unwrap() {
                return solution;
            }
        }
    }

    /// The rounding error to allow in a decision value, and in an objective.
    fn rounding(&self, solution: &Solution) -> (f64, f64) {
        let w = solution.weights();
        let longest = self.data.x.iter().map(|x| linear(x, x)).fold(0.0, f64::max);
        let value = 1e-14 * (1.0 + solution.bias().abs() + (linear(&w, &w) * longest).sqrt());
        (value, 1e-12 * solution.objective() + value * self.penalties.iter().sum::<f64>())
    }

    /// Checks that the objective is that of `w` and `b`, and the lower bound that of a feasible α.
    fn assert_certificate_holds(&self, solution: &Solution) {
        let (w, b, rounding) = (solution.weights(), solution.bias(), self.rounding(solution));
        let objective = self.oracle().objective(&w, b);
        assert!(
            (solution.objective() - objective).abs() <= rounding.1,
            "{solution:?} against {objective}"
        );
        assert!((self.problem().objective(&w, b).unwrap() - objective).abs() <= rounding.1);
        if let Some(alpha) = solution.alphas() {
            let found = self.oracle().measure(&w, b, alpha);
            assert!(found.infeasibility <= 1e-12, "{found:?}");
            assert!((solution.lower_bound() - found.dual).abs() <= rounding.1, "{found:?}");
            assert!(
                solution
                    .kkt_violation()
                    .is_none_or(|violation| (violation - found.stationarity).abs() <= rounding.0)
            );
        }
    }

    /// Also checks the stopping rule, and that `w = Σ αᵢyᵢxᵢ` up to rounding.
    fn assert_optimal(&self, solution: &Solution) {
        self.assert_certificate_holds(solution);
        assert_eq!(solution.stop(), Stop::Converged);
        let (w, alpha) = (solution.weights(), solution.alphas().unwrap());
        self.oracle()
            .measure(&w, solution.bias(), alpha)
            .check(Limits::new(1e-3).gap(1e-5))
            .unwrap();
        let size: f64 =
            self.data.x.iter().zip(alpha).map(|(x, alpha)| alpha * linear(x, x).sqrt()).sum();
        let mismatch = w
            .iter()
            .zip(self.oracle().weights(alpha))
            .map(|(w, u)| (w - u).abs())
            .fold(0.0, f64::max);
        assert!(
            mismatch <= 1e-9 * size,
            "w is {mismatch:e} from Σαyx, whose terms add up to {size:e}"
        );
    }
}

/// Tall and wide data, whose columns are stored densely, sparsely or both ways.
fn any_layout() -> impl Strategy<Value = Dataset> {
    prop_oneof![
        datasets(20..=600, 1..=12, 2, 1.0),
        datasets(80..=250, 90..=140, 2, 1.0),
        datasets(80..=600, 30..=60, 2, 0.25),
        datasets(80..=250, 300..=400, 2, 0.04),
    ]
}

fn cases(c: std::ops::RangeInclusive<f64>) -> impl Strategy<Value = Case> {
    (any_layout(), log_uniform(c), any::<[bool; 3]>())
        .prop_map(|(data, c, form)| Case::new(data, c, form))
}

/// First-order methods need epochs in proportion to `C‖x‖²`.
fn mild_cases() -> impl Strategy<Value = Case> {
    cases(1e-3..=1.0).prop_filter("well scaled", |case| case.data.shape != Shape::BadlyScaled)
}

fn fails_with<T>(result: Result<T, Error>, cause: &str) -> bool {
    result.is_err_and(|error| error.to_string().contains(cause))
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn newton_and_auto_at_any_c(case in cases(1e-6..=1e5), level in levels(), is_auto: bool, has_memory in prop::bool::weighted(0.7)) {
        let solver = Solver::new().method(if is_auto { Method::Auto } else { Method::Newton }).simd(level);
        case.assert_optimal(&solver.memory(if has_memory { 1 << 30 } else { 0 }).solve(&case.problem()).unwrap());
    }

    #[test]
    fn coordinate_descent(case in cases(1e-6..=1.0), level in levels(), seed: u64) {
        case.assert_optimal(&Solver::new().method(Method::Coordinate).simd(level).seed(seed).solve(&case.problem()).unwrap());
    }

    #[test]
    fn a_warm_fold_is_the_optimum_of_its_own_rows(case in cases(1e-3..=1.0), is_newton: bool) {
        let solver = Solver::new().method(if is_newton { Method::Newton } else { Method::Coordinate });
        let all = solver.prepare(&case.problem()).unwrap();
        let (training, test): (Vec<usize>, Vec<usize>) = (0..case.y.len()).filter(|&i| case.penalties[i] > 0.0).partition(|i| i % 4 < 3);
        let (whole, mut reduced) = (solver.solve_prepared(&all).unwrap(), case.clone());
        let fold = solver.resume(&whole).solve_prepared(&all.only(&training).unwrap()).unwrap();
        test.iter().for_each(|&i| reduced.penalties[i] = 0.0);
        reduced.assert_optimal(&fold);
        for (&i, value) in test.iter().zip(all.decision_values(&fold, &test).unwrap()) {
            prop_assert!((linear(&fold.weights(), &case.data.x[i]) + fold.bias() - value).abs() <= case.rounding(&fold).0);
        }

        case.assert_optimal(&solver.resume(&fold).solve(&case.problem()).unwrap());
        prop_assert!(fails_with(all.only(&[1, 0]), "must increase") && fails_with(all.only(&[]), "must be a row"));
        prop_assert!(all.only(&[0]).is_err() == case.has_bias && fails_with(all.only(&[0]), "each label") == case.has_bias);
        prop_assert!(fails_with(solver.resume(&fold).solve(&case.rows(0..10)), "α in the warm start"));
        prop_assert!(fails_with(solver.method(Method::Subgradient).resume(&fold).check(), "no warm start"));
    }

    #[test]
    fn a_run_that_is_cut_short_has_a_true_certificate(case in cases(1e-3..=1e3), iterations in 0..6_u64) {
        let optimum = case.optimum();
        let control = Control::new().max_iterations(iterations);
        let in_memory = [Method::Newton, Method::Coordinate, Method::Subgradient].map(|method| Solver::new().method(method).control(control).solve(&case.problem()).unwrap());
        // Under either loss, the best constant is −1, 1 or the weighted mean of the labels.
        let mean = linear(&case.penalties, &case.y) / case.penalties.iter().sum::<f64>();
        let constant = |b: f64| case.oracle().objective(&vec![0.0; case.data.x[0].len()], f64::from(case.has_bias) * b);
        let ceiling = [-1.0, mean, 1.0].map(constant).into_iter().fold(f64::INFINITY, f64::min);
        for solution in in_memory.into_iter().chain([case.streamed(Solver::new().control(control), 50)]) {
            case.assert_certificate_holds(&solution);
            prop_assert!(solution.objective() <= ceiling * (1.0 + 1e-12));
            prop_assert!(solution.iterations() <= iterations && solution.lower_bound() <= optimum.objective() * (1.0 + 1e-12));
        }
    }

    #[test]
    fn a_subgradient_supports_the_objective(case in cases(1e-3..=1e3), seed: u64, step in log_uniform(1e-6..=1.0)) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut draw = |size: f64| -> (Vec<f64>, f64) {
            (case.data.x[0].iter().map(|_| size * (random.f64() - 0.5)).collect(), f64::from(case.has_bias) * size * (random.f64() - 0.5))
        };
        let ((w, b), (dw, db)) = (draw(4.0), draw(step));
        let ((by_w, by_b), here) = (case.problem().subgradient(&w, b).unwrap(), case.oracle().objective(&w, b));
        for sign in [-1.0, 1.0] {
            let moved: Vec<f64> = w.iter().zip(&dw).map(|(w, dw)| w + sign * dw).collect();
            let tangent = here + sign * (linear(&by_w, &dw) + by_b * db);
            prop_assert!(case.oracle().objective(&moved, b + sign * db) >= tangent - 1e-13 * here);
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    /// The slowest of 900 such cases ended 0.44% above the optimum, with a lower bound about 1% below it.
    #[test]
    fn the_subgradient_method_is_within_one_percent_after_1000_epochs(case in mild_cases(), batch in prop::sample::select(&[1, 16, usize::MAX][..]), seed: u64, level in levels()) {
        let optimum = case.optimum().objective();
        let solver = Solver::new().method(Method::Subgradient).batch(batch).seed(seed).simd(level);
        let in_memory_and_streamed = |epochs: u64| {
            let solver = solver.epochs(epochs);
            [solver.solve(&case.problem()).unwrap(), case.streamed(solver, 64)]
        };
        let (early, late) = (in_memory_and_streamed(3), in_memory_and_streamed(1000));
        for solution in early.iter().chain(&late) {
            case.assert_certificate_holds(solution);
            prop_assert!(solution.stop() == Stop::Completed && solution.lower_bound() <= optimum * (1.0 + 1e-12));
        }
        for solution in late {
            let (upper, lower) = (solution.objective() / optimum, solution.lower_bound() / optimum);
            prop_assert!(upper <= 1.01 && lower >= 0.95, "the bounds are {lower} and {upper} times the optimum");
        }
    }

    #[test]
    fn given_a_gap_the_subgradient_method_proves_it(case in mild_cases()) {
        let solver = Solver::new().method(Method::Subgradient).gap(0.01);
        for solution in [solver.solve(&case.problem()).unwrap(), case.streamed(solver, 64)] {
            case.assert_certificate_holds(&solution);
            prop_assert!(solution.stop() == Stop::Converged && solution.gap() <= 0.01 * solution.objective());
        }
    }

    #[test]
    fn sparse_input_gives_the_same_bits(case in mild_cases()) {
        let (offsets, indices, values) = case.data.csr();
        let sparse = Features::csr(&offsets, &indices, &values, case.data.x[0].len()).unwrap();
        for solver in [Solver::new(), Solver::new().method(Method::Coordinate), Solver::new().method(Method::Subgradient).epochs(5)] {
            let [dense, sparse] = [Problem::new(&case.data.x, &case.y), Problem::new(&sparse, &case.y)].map(|problem| solver.solve(&problem.unwrap()).unwrap());
            prop_assert_eq!(dense, sparse);
        }
    }
}

/// Dense rows are read in place, in either precision. Sparse and prepared ones are copied, in `f32` if that is exact.
#[test]
fn rows_in_place_and_their_copies_give_the_same_bits() {
    for (width, is_single) in [(3, true), (21, true), (21, false), (70, true)] {
        let mut data = Dataset::generate(Shape::Overlapping, 300, width, 2, 1.0, 1);
        data.x
            .iter_mut()
            .flatten()
            .filter(|_| is_single)
            .for_each(|x| *x = f64::from((*x + 3.0) as f32));
        let (y, (offsets, indices, values)) = (data.signs(), data.csr());
        let singles = Vec::from_iter(data.x.iter().flatten().map(|&x| x as f32));
        let mut views = vec![Features::csr(&offsets, &indices, &values, width).unwrap()];
        views.extend(is_single.then(|| Features::dense(&singles, 300, width).unwrap()));
        for method in [Method::Newton, Method::Coordinate, Method::Subgradient] {
            let (solver, problem) =
                (Solver::new().method(method), Problem::new(&data.x, &y).unwrap());
            let solver = solver.control(Control::new().max_iterations(30));
            let in_place = solver.solve(&problem).unwrap();
            assert_eq!(
                solver.solve_prepared(&solver.prepare(&problem).unwrap()).unwrap(),
                in_place
            );
            for x in &views {
                assert_eq!(solver.solve(&Problem::new(x, &y).unwrap()).unwrap(), in_place);
            }
        }
    }
}

/// The data is large enough for each product to be split among threads.
#[test]
fn any_number_of_threads_gives_the_same_bits() {
    for (rows, columns, density) in [(6000, 200, 1.0), (9000, 2000, 0.01)] {
        let case = Case::new(
            Dataset::generate(Shape::Overlapping, rows, columns, 2, density, 1),
            0.1,
            [true, false, true],
        );
        let subgradient = Solver::new().method(Method::Subgradient).batch(4000).epochs(3);
        for solver in [
            Solver::new(),
            Solver::new().method(Method::Newton).memory(0),
            Solver::new().method(Method::Coordinate),
            subgradient,
        ] {
            let [one, three] = [1, 3].map(|threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| solver.solve(&case.problem()).unwrap())
            });
            case.assert_certificate_holds(&one);
            assert!(one == three && one.stop().is_finished(), "{solver:?}");
        }
    }
}

#[test]
fn auto_chooses_by_shape_and_hands_over_when_coordinate_descent_is_slow() {
    let method = |shape, rows, columns, density, c| {
        let case = Case::new(
            Dataset::generate(shape, rows, columns, 2, density, 1),
            c,
            [false, false, true],
        );
        let solution = Solver::new().solve(&case.problem()).unwrap();
        case.assert_optimal(&solution);
        solution.method()
    };
    assert_eq!(method(Shape::Overlapping, 2000, 20, 1.0, 1.0), Method::Newton);
    assert_eq!(method(Shape::Overlapping, 500, 3000, 0.01, 1.0), Method::Coordinate);
    assert_eq!(method(Shape::BadlyScaled, 2000, 700, 0.01, 1e4), Method::Newton);
}

/// Without a matrix, Newton's last round on this problem needs more steps than a round allows.
#[test]
fn matrix_free_newton_ends_with_w_equal_to_its_expansion() {
    let data = Dataset::generate(Shape::Duplicated, 204, 316, 2, 0.04, 10_262_602_378_843_616_872);
    let case = Case::new(data, 38_911.220_495_049_514, [true, true, false]);
    for level in SimdLevel::available() {
        case.assert_optimal(&Solver::new().memory(0).simd(level).solve(&case.problem()).unwrap());
    }
}

/// With so few free rows, shrinking often leaves a set that cannot balance the classes.
#[test]
fn coordinate_descent_does_not_cycle_on_narrow_data() {
    for seed in 0..240 {
        let shape =
            [Shape::Unbalanced, Shape::Overlapping, Shape::Duplicated, Shape::Separable][seed % 4];
        let data =
            Dataset::generate(shape, 20 + seed * 37 % 200, 1 + seed / 4 % 3, 2, 1.0, seed as u64);
        let case = Case::new(data, [0.001, 0.01, 0.1, 1.0, 10.0][seed % 5], [true, false, true]);
        case.assert_optimal(
            &Solver::new().method(Method::Coordinate).solve(&case.problem()).unwrap(),
        );
    }
}

/// The heavier class changes, so `b` must go from about −1 to 1 while every row rests on a bound.
#[test]
fn coordinate_descent_crosses_the_margin_when_no_row_is_free() {
    let data = Dataset::generate(Shape::Overlapping, 60, 5, 2, 1.0, 1);
    let (before, mut after) =
        [(); 2].map(|()| Case::new(data.clone(), 1e-6, [false, false, true])).into();
    let excess: f64 = before.y.iter().sum();
    let heavier = (0..60).filter(|&i| before.y[i] * excess > 0.0);
    heavier.take(excess.abs() as usize + 1).for_each(|i| after.penalties[i] = 0.0);

    let solver = Solver::new().method(Method::Coordinate);
    let start = solver.solve(&before.problem()).unwrap();
    let solution = solver.resume(&start).solve(&after.problem()).unwrap();
    after.assert_optimal(&solution);
    assert!(start.bias() * solution.bias() < -0.99 && solution.iterations() < 1000);
}

/// At a small C, classes of nearly equal weight leave the objective almost flat along the bias.
#[test]
fn a_stream_finds_the_bias_where_the_objective_is_nearly_flat() {
    let data = Dataset::generate(Shape::Separable, 561, 1, 2, 1.0, 4_984_155_253_398_641_054);
    let case = Case::new(data, 0.0015, [false, false, true]);
    let solution = case.streamed(Solver::new().epochs(200), 64);
    case.assert_certificate_holds(&solution);
    assert!(solution.objective() <= 1.005 * case.optimum().objective());
}
