//! Learns a known boundary from a million noisy rows, of which only a thousand are in memory at a time.

use widemargin_primal::{Error, Problem, Solver};

/// Generates a batch, the same one for the same number. The true boundary is `3x₁ + 4x₂ = 2`.
fn batch(number: u64) -> (Vec<[f64; 2]>, Vec<f64>) {
    let mut random = fastrand::Rng::with_seed(number);
    let mut uniform = || 2.0 * random.f64() - 1.0;
    let row = |_| {
        let x = [uniform(), uniform()];
        (x, (3.0 * x[0] + 4.0 * x[1] - 2.0 + uniform()).signum())
    };
    (0..1000).map(row).unzip()
}

fn main() -> Result<(), Error> {
    let mut stream = Solver::new().epochs(3).stream()?;
    let solution = loop {
        for (x, y) in (0..1000).map(batch) {
            stream.feed(&Problem::new(&x, &y)?.c(0.01))?;
        }
        if let Some(solution) = stream.end_pass()? {
            break solution;
        }
    };

    let (w, b) = (solution.weights(), solution.bias());
    println!("boundary: {:.3} x₁ + {:.3} x₂ = 2", -2.0 * w[0] / b, -2.0 * w[1] / b);
    println!(
        "the optimum lies between {:.1} and {:.1}",
        solution.lower_bound(),
        solution.objective()
    );
    Ok(())
}
