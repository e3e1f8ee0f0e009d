//! Ceilings on the iterations that fixed problems take, which guard speed without a clock.
//!
//! Each ceiling is about one and a half times the largest count seen with several seeds and instruction
//! sets. That leaves room for another processor's rounding, but not for a method that has lost a step.

use widemargin_primal::Loss::{self, Hinge, SquaredHinge};
use widemargin_primal::{Method, Problem, SimdLevel, Solver, Stop};
use widemargin_testkit::strategies::{Dataset, Shape};

fn tall(shape: Shape) -> Dataset {
    Dataset::generate(shape, 2000, 20, 2, 1.0, 1)
}

/// Too wide for Newton's method to factorise, so it uses conjugate gradients.
fn wide(shape: Shape) -> Dataset {
    Dataset::generate(shape, 500, 3000, 2, 0.01, 1)
}

fn assert_converges_within(ceiling: u64, method: Method, data: &Dataset, loss: Loss, c: f64) {
    let y = data.signs();
    let problem = Problem::new(&data.x, &y).unwrap().loss(loss).c(c);
    for level in SimdLevel::available() {
        let solution = Solver::new().method(method).simd(level).solve(&problem).unwrap();
        let (stop, iterations) = (solution.stop(), solution.iterations());
        assert!(
            stop == Stop::Converged && iterations <= ceiling,
            "{data:?}, {loss:?}, C = {c}, {level:?}: {stop} after {iterations} of {ceiling} iterations"
        );
    }
}

#[test]
fn newton_takes_few_steps_at_any_c_and_scale() {
    let overlapping = tall(Shape::Overlapping);
    assert_converges_within(30, Method::Newton, &overlapping, Hinge, 1.0);
    assert_converges_within(42, Method::Newton, &overlapping, Hinge, 1e5);
    assert_converges_within(11, Method::Newton, &overlapping, SquaredHinge, 1.0);
    let badly_scaled = Dataset::generate(Shape::BadlyScaled, 1000, 40, 2, 0.25, 1);
    assert_converges_within(51, Method::Newton, &badly_scaled, Hinge, 100.0);
}

#[test]
fn newton_takes_few_steps_without_a_matrix() {
    assert_converges_within(120, Method::Newton, &wide(Shape::Overlapping), Hinge, 1.0);
}

#[test]
fn coordinate_descent_takes_few_sweeps() {
    let overlapping = wide(Shape::Overlapping);
    assert_converges_within(21, Method::Coordinate, &overlapping, Hinge, 1.0);
    assert_converges_within(15, Method::Coordinate, &overlapping, SquaredHinge, 1.0);
    assert_converges_within(42, Method::Coordinate, &tall(Shape::Overlapping), SquaredHinge, 1.0);
}

/// Duplicates with opposite labels must climb all the way to a large C, which takes the extra steps on
/// the worst rows.
#[test]
fn coordinate_descent_takes_few_sweeps_at_a_large_c() {
    assert_converges_within(105, Method::Coordinate, &wide(Shape::Duplicated), Hinge, 100.0);
}
