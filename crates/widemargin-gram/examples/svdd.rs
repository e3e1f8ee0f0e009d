//! Support vector data description (Tax and Duin 2004): the smallest ball in feature space that
//! holds all but a share ν of the rows. Its centre is `Σ uᵢφ(xᵢ)`, where `u` solves
//!
//! ```text
//! minimise ½ uᵀKu − ½ Σ uᵢKᵢᵢ     with 0 ≤ uᵢ ≤ 1/(νn) and Σ uᵢ = 1
//! ```

use std::error::Error;
use std::f64::consts::TAU;
use std::time::Instant;

use widemargin_gram::Gram;
use widemargin_kernel::Kernel;
use widemargin_qp::{Matrix, Problem, Solver};

const ROWS: usize = 50_000;
const NU: f64 = 0.05;

/// Points around a ring of radius 1.
fn ring() -> Vec<[f64; 2]> {
    let mut random = fastrand::Rng::with_seed(0);
    let point = |_| {
        let (angle, radius) = (TAU * random.f64(), 0.8 + 0.2 * (random.f64() + random.f64()));
        [radius * angle.cos(), radius * angle.sin()]
    };
    (0..ROWS).map(point).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let (x, kernel) = (ring(), Kernel::rbf(4.0));
    let start = Instant::now();
    let gram = Gram::new(&kernel, &x)?;
    let rows = gram.ordered_rows();
    let matrix = gram.submatrix(&rows);

    // The variables are νn times `u`, so that the optimiser's tolerance is relative to one row's term.
    let total = NU * ROWS as f64;
    let linear = Vec::from_iter((0..ROWS).map(|k| -total * matrix.entry(k, k) / 2.0));
    let problem =
        Problem::new(&matrix).linear(linear).bounds(vec![0.0; ROWS], vec![1.0; ROWS]).sum(total);
    let solution = Solver::new().gap(1e-6).solve(&problem)?;
    let audit = solution.audit().ok_or("the fit was cut short")?;
    let gap = audit.relative_gap().ok_or("there is no gap")?;
    println!("{} in {:.2?}, within {gap:.0e} of the optimum", solution.stop(), start.elapsed());

    let terms = rows.iter().zip(solution.x()).filter(|&(_, &u)| u > 0.0);
    let terms = Vec::from_iter(terms.map(|(&row, u)| (x[row], u / total)));
    let centre_norm = audit.quadratic() / (total * total);
    // The multiplier of the sum is the gradient at the rows on the ball's surface.
    let squared_radius = centre_norm - 2.0 * solution.multipliers()[0] / total;
    println!("{} support vectors, radius {:.4}", terms.len(), squared_radius.sqrt());

    for point in [[1.0, 0.0], [0.0, 0.0], [2.0, 0.0]] {
        let mut squared_distance = kernel.evaluate(&point, &point)? + centre_norm;
        for (row, u) in &terms {
            squared_distance -= 2.0 * u * kernel.evaluate(row, &point)?;
        }
        let side = if squared_distance <= squared_radius { "inside" } else { "outside" };
        println!("{point:?} is {side}");
    }
    Ok(())
}
