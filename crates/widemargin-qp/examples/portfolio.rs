//! A long-only minimum-variance portfolio: minimise `wᵀΣw` with 60% in shares, 40% in bonds, and
//! no more than 30% in any one holding.

use widemargin_qp::{Error, Matrix, Problem, Solver};

const SHARES: usize = 0;
const BONDS: usize = 1;

struct Asset {
    name: &'static str,
    class: usize,
    /// Yearly volatility that comes from the market, from interest rates, and from the asset itself.
    market: f64,
    rates: f64,
    own: f64,
}

/// The covariance of a two-factor model, which is never stored.
struct Covariance<'a>(&'a [Asset]);

impl Matrix for Covariance<'_> {
    fn size(&self) -> usize {
        self.0.len()
    }

    fn entry(&self, i: usize, j: usize) -> f64 {
        let (a, b) = (&self.0[i], &self.0[j]);
        a.market * b.market + a.rates * b.rates + if i == j { a.own * a.own } else { 0.0 }
    }
}

fn main() -> Result<(), Error> {
    let asset = |name, class, market, rates, own| Asset { name, class, market, rates, own };
    let assets = [
        asset("technology", SHARES, 0.22, 0.02, 0.15),
        asset("utilities", SHARES, 0.08, 0.06, 0.12),
        asset("banks", SHARES, 0.15, -0.05, 0.12),
        asset("health", SHARES, 0.11, 0.01, 0.13),
        asset("long government", BONDS, -0.03, 0.11, 0.02),
        asset("short government", BONDS, 0.00, 0.02, 0.01),
        asset("corporate", BONDS, 0.04, 0.06, 0.03),
    ];
    let covariance = Covariance(&assets);
    let problem = Problem::new(&covariance)
        .bounds([0.0; 7], [0.3; 7])
        .groups([0.6, 0.4], |i| Some(assets[i].class));
    let solution = Solver::new().gap(1e-9).solve(&problem)?;

    for (asset, weight) in assets.iter().zip(solution.x()) {
        println!("{:<17} {:4.1}%", asset.name, 100.0 * weight);
    }
    let audit = problem.audit(solution.x())?;
    let (volatility, gap) =
        (100.0 * audit.quadratic().sqrt(), audit.relative_gap().unwrap_or(f64::INFINITY));
    println!(
        "{}: volatility {volatility:.2}%, variance within {gap:.0e} of the least",
        solution.stop()
    );
    Ok(())
}
