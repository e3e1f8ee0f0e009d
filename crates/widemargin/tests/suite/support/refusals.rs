//! Confirms that a fit was right to return an error, so that no test skips a case on the solver's word.

use proptest::test_runner::TestCaseError;
use widemargin::{Classifier, Error, Failure, Kernel, Multiclass, Stop};
use widemargin_testkit::kernels::linear as dot;
use widemargin_testkit::strategies::{Dataset, Shape};

use super::inputs::pick;
use super::reference::{Polytope, gram, magnitude};

/// The documented default of `Svc::smallest_margin`.
pub const SMALLEST_MARGIN: f64 = 1e-4;

/// The most passes over the rows that improve on one starting point.
const MAX_SWEEPS: usize = 2000;

/// The problem that was given to ν-SVC.
#[derive(Clone, Copy)]
pub struct NuProblem<'a> {
    /// Its γ must be a number.
    pub kernel: &'a Kernel,
    pub x: &'a [Vec<f64>],
    pub classes: &'a [usize],
    /// Each row's sample weight times its class's weight.
    pub weights: &'a [f64],
    pub multiclass: Multiclass,
    pub nu: f64,
    pub tolerance: f64,
}

impl NuProblem<'_> {
    /// Whether at least one machine has cause to fail in this way.
    pub fn confirms(&self, failure: Failure) -> bool {
        let is_too_large = self.machines().iter().any(|signs| {
            let (_, y, weights) = self.members(signs);
            self.nu > nu_limit(&y, &weights) * (1.0 + 1e-13)
        });
        match failure {
            Failure::NuTooLarge => is_too_large,
            _ if is_too_large => false,
            Failure::MarginCollapsed => self.has_near_hulls(0.0),
            // A thin margin can put the tolerance beyond `f64`. If the hulls are `d` apart, the machine's α sum to at
            // most `4/d²`, and a decision value rounds by about 1e-15 of that times a kernel value.
            Failure::Unfinished(Stop::Stalled) => {
                self.has_near_hulls(4e-15 * magnitude(self.kernel, self.x) / self.tolerance)
            }
            _ => false,
        }
    }

    fn has_near_hulls(&self, allowance: f64) -> bool {
        self.machines().iter().any(|signs| {
            let (rows, y, weights) = self.members(signs);
            let k = gram(self.kernel, &pick(self.x, &rows));
            let squared_distance = |i: usize, j: usize| k[i][i] + k[j][j] - 2.0 * k[i][j];
            let is_convex = self.kernel.is_positive_semidefinite();
            ReducedHulls::new(&squared_distance, &y, &weights, self.nu, is_convex)
                .are_within_smallest_margin(allowance)
        })
    }

    /// The rows that a machine trains on, with their labels and weights.
    fn members(&self, signs: &[f64]) -> (Vec<usize>, Vec<f64>, Vec<f64>) {
        let rows: Vec<usize> = (0..signs.len()).filter(|&i| signs[i] != 0.0).collect();
        let (y, weights) = (pick(signs, &rows), pick(self.weights, &rows));
        (rows, y, weights)
    }

    /// For each machine, each row's label: ±1, or 0 if the machine does not train on the row.
    fn machines(&self) -> Vec<Vec<f64>> {
        let count = self.classes.iter().max().unwrap() + 1;
        let signs = |negative: Option<usize>, positive: usize| {
            let sign = |(&class, &weight): (&usize, &f64)| match class {
                _ if weight == 0.0 => 0.0,
                _ if class == positive => 1.0,
                _ if negative.is_none_or(|negative| class == negative) => -1.0,
                _ => 0.0,
            };
            self.classes.iter().zip(self.weights).map(sign).collect()
        };
        if self.multiclass == Multiclass::OneVsRest && count > 2 {
            (0..count).map(|class| signs(None, class)).collect()
        } else {
            (0..count).flat_map(|j| (0..j).map(move |i| signs(Some(i), j))).collect()
        }
    }
}

/// The error as a search would mark it. Panics on one that no test may skip.
#[track_caller]
pub fn failure_of(error: &Error) -> Failure {
    match error {
        Error::NuTooLarge { .. } => Failure::NuTooLarge,
        Error::MarginCollapsed => Failure::MarginCollapsed,
        Error::Unfinished(report) => Failure::Unfinished(report.stop()),
        other => panic!("{other}"),
    }
}

/// The model of a two-class fit by `nu`, or by C if that is `None`. If the fit was refused, this confirms the
/// refusal and has proptest draw another case.
#[track_caller]
pub fn model_or_confirmed_refusal(
    outcome: Result<Classifier<usize>, Error>,
    (kernel, nu, tolerance): (&Kernel, Option<f64>, f64),
    (x, classes, weights): (&[Vec<f64>], &[usize], &[f64]),
) -> Result<Classifier<usize>, TestCaseError> {
    outcome.map_err(|error| {
        let kernel = &kernel.fitted(x, Some(weights)).unwrap();
        let multiclass = Multiclass::OneVsOne;
        let problem = |nu| NuProblem { kernel, x, classes, weights, multiclass, nu, tolerance };
        assert!(
            nu.is_some_and(|nu| problem(nu).confirms(failure_of(&error))),
            "not confirmed: {error}"
        );
        TestCaseError::reject(error.to_string())
    })
}

/// The largest ν that rows with these labels, ±1, allow: each class must supply a share ν/2 of the weight.
pub fn nu_limit(y: &[f64], weights: &[f64]) -> f64 {
    let side =
        |sign| y.iter().zip(weights).filter(|(y, _)| **y == sign).map(|(_, w)| w).sum::<f64>();
    2.0 * side(-1.0).min(side(1.0)) / weights.iter().sum::<f64>()
}

/// The two classes' reduced convex hulls in feature space. The dual of ν-SVC finds their nearest points:
///
/// ```text
/// minimise ‖Σ aᵢyᵢφ(xᵢ)‖²   with Σ aᵢ = 1 in each class, and 0 ≤ aᵢ ≤ 2wᵢ / (ν Σ w)
/// ```
pub struct ReducedHulls<'a> {
    squared_distances: Vec<Vec<f64>>,
    y: &'a [f64],
    upper: Vec<f64>,
    is_convex: bool,
}

impl<'a> ReducedHulls<'a> {
    /// All weights must be positive. `is_convex` says that the kernel is positive semidefinite.
    pub fn new(
        squared_distance: &dyn Fn(usize, usize) -> f64,
        y: &'a [f64],
        weights: &[f64],
        nu: f64,
        is_convex: bool,
    ) -> Self {
        let (rows, total) = (0..y.len(), weights.iter().sum::<f64>());
        let row = |i| rows.clone().map(|j| squared_distance(i, j)).collect();
        let upper = weights.iter().map(|weight| (2.0 * weight / (nu * total)).min(1.0)).collect();
        Self { squared_distances: rows.clone().map(row).collect(), y, upper, is_convex }
    }

    /// Whether two points of the hulls are within the smallest margin of each other. Clarabel looks for them, and
    /// coordinate descent refines its answer. `allowance` is added to the square of that margin.
    pub fn are_within_smallest_margin(&self, allowance: f64) -> bool {
        let (n, y, squared_radius) = (self.y.len(), self.y, self.squared_radius());
        // One per cent is for the error of the search below.
        let limit = 1.01 * SMALLEST_MARGIN.powi(2) * squared_radius + allowance;
        // Q holds inner products about the rows' mean, in units that make the limit 1e-8. The limit is 0 if an
        // indefinite kernel has no positive squared distance.
        let unit = if limit > 0.0 { 1e8 * limit } else { 1.0 };
        let d = &self.squared_distances;
        let means: Vec<f64> = d.iter().map(|row| row.iter().sum::<f64>() / n as f64).collect();
        let mean = means.iter().sum::<f64>() / n as f64;
        let entry = |i: usize, j: usize| (means[i] + means[j] - mean - d[i][j]) / (2.0 * unit);
        let row = |i: usize| (0..n).map(|j| y[i] * y[j] * entry(i, j)).collect();
        let q: Vec<Vec<f64>> = (0..n).map(row).collect();

        // The point that is found is its own proof, so it does not matter how well either method has converged.
        let descends_to_limit = |mut a: Vec<f64>| {
            let mut last = f64::INFINITY;
            for _ in 0..MAX_SWEEPS {
                let gradient: Vec<f64> = q.iter().map(|row| dot(row, &a)).collect();
                let square = dot(&a, &gradient) * unit;
                if square <= limit || square >= last {
                    return square <= limit && self.contains(&a);
                }
                last = square;
                self.sweep(&q, &mut a, gradient);
            }
            false
        };
        let sums = [-1.0, 1.0].map(|sign| (y.iter().map(|&y| f64::from(y == sign)).collect(), 1.0));
        let hulls = Polytope { sums: &sums, upper: &self.upper };
        if self.is_convex {
            return descends_to_limit(hulls.minimise_norm(&q));
        }
        // Under an indefinite kernel Clarabel promises nothing, and there are many local minima.
        descends_to_limit(hulls.minimise(&q, &vec![0.0; n], 1e-13).0)
            || (0..100).any(|seed| descends_to_limit(self.random_vertex(seed)))
    }

    /// Moves weight from each row in turn to whichever row of its class lowers `aᵀQa` the most.
    fn sweep(&self, q: &[Vec<f64>], a: &mut [f64], mut gradient: Vec<f64>) {
        for i in 0..a.len() {
            let line_search = |j: usize| {
                let (slope, curvature) =
                    (gradient[j] - gradient[i], q[i][i] + q[j][j] - 2.0 * q[i][j]);
                let room = a[i].min(self.upper[j] - a[j]);
                let step =
                    if curvature > 0.0 { (-slope / curvature).clamp(0.0, room) } else { room };
                (step * (2.0 * slope + step * curvature), j, step)
            };
            let moves =
                (0..a.len()).filter(|&j| a[i] > 0.0 && self.y[j] == self.y[i]).map(line_search);
            if let Some((_, j, step)) =
                moves.filter(|m| m.0 < 0.0).min_by(|m, n| m.0.total_cmp(&n.0))
            {
                (a[i], a[j]) = (a[i] - step, (a[j] + step).min(self.upper[j]));
                (0..a.len()).for_each(|k| gradient[k] += step * (q[j][k] - q[i][k]));
            }
        }
    }

    /// Fills the rows up to their bounds in a random order, until each class's sum is reached.
    fn random_vertex(&self, seed: u64) -> Vec<f64> {
        let (mut a, mut left) = (vec![0.0; self.y.len()], [1.0; 2]);
        let mut order = Vec::from_iter(0..a.len());
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        for i in order {
            let left = &mut left[usize::from(self.y[i] > 0.0)];
            a[i] = self.upper[i].min(*left);
            *left -= a[i];
        }
        a
    }

    fn contains(&self, a: &[f64]) -> bool {
        let sum =
            |sign| a.iter().zip(self.y).filter(|(_, y)| **y == sign).map(|(a, _)| a).sum::<f64>();
        a.iter().zip(&self.upper).all(|(a, &upper)| (0.0..=upper).contains(a))
            && [-1.0, 1.0].into_iter().all(|sign| (sum(sign) - 1.0).abs() <= 1e-7)
    }

    /// The radius is half the median distance from a typical row to the others. A typical row lies at the median
    /// distance from some other, and a repeated row may count once or each time. This is the largest of those choices.
    fn squared_radius(&self) -> f64 {
        let (d, all) = (&self.squared_distances, Vec::from_iter(0..self.y.len()));
        let is_first = |&i: &usize| (0..i).all(|j| d[i][j] != 0.0 || self.y[i] != self.y[j]);
        let distinct = all.iter().copied().filter(is_first).collect();
        let mut largest = 0.0_f64;
        for rows in [all, distinct] {
            let median_row = |from: usize| {
                let mut others: Vec<usize> =
                    rows.iter().copied().filter(|&i| d[from][i] > 0.0).collect();
                others.sort_unstable_by(|&i, &j| d[from][i].total_cmp(&d[from][j]));
                others.get(others.len().saturating_sub(1) / 2).copied().unwrap_or(from)
            };
            for typical in rows.iter().map(|&start| median_row(start)) {
                largest = largest.max(d[typical][median_row(typical)]);
            }
        }
        largest / 4.0
    }
}

#[test]
fn a_refusal_of_a_problem_that_has_a_margin_is_not_confirmed() {
    let confirms = |failure, kernel: &Kernel, x: &[Vec<f64>], classes: &[usize], nu| {
        let (weights, multiclass) = (&vec![1.0; x.len()], Multiclass::OneVsOne);
        NuProblem { kernel, x, classes, weights, multiclass, nu, tolerance: 1e-9 }.confirms(failure)
    };
    let (collapsed, linear) = (Failure::MarginCollapsed, &Kernel::linear());
    let data = Dataset::generate(Shape::Separable, 40, 2, 2, 1.0, 1);
    for kernel in [linear, &Kernel::rbf(1.0), &Kernel::sigmoid(0.05, -0.5)] {
        assert!(!confirms(collapsed, kernel, &data.x, &data.classes, 0.5), "{kernel}");
    }

    assert!(!confirms(Failure::Unfinished(Stop::Stalled), linear, &data.x, &data.classes, 0.5));

    // These reduced hulls part at ν = 4/9.
    let x = [-3.0, -3.0, 1.0, -1.0, 3.0, 3.0].map(|x| vec![x]);
    let verdicts = [0.44, 0.45].map(|nu| confirms(collapsed, linear, &x, &[0, 0, 0, 1, 1, 1], nu));
    assert_eq!(verdicts, [true, false]);

    // Two parallel segments of length 2 have a radius of 1, so the smallest margin is 1e-4.
    let verdicts = [0.9e-4, 1.1e-4].map(|gap| {
        let x = [[-1.0, 0.0], [1.0, 0.0], [-1.0, gap], [1.0, gap]].map(Vec::from);
        confirms(collapsed, linear, &x, &[0, 0, 1, 1], 0.5)
    });
    assert_eq!(verdicts, [true, false]);

    let too_large = Failure::NuTooLarge;
    let verdicts = [0.34, 0.33].map(|nu| confirms(too_large, linear, &x, &[0, 0, 0, 0, 0, 1], nu));
    assert_eq!(verdicts, [true, false]);
}
