//! A kernel density estimate: one product, and no matrix in memory.

use widemargin_kernel::{Error, Kernel, KernelMatrix};

fn main() -> Result<(), Error> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut bump = |centre: f64| [centre + random.f64() - random.f64()];
    let samples: Vec<[f64; 1]> =
        (0..30_000).map(|k| bump(if k % 3 == 0 { -1.0 } else { 1.0 })).collect();
    let grid: Vec<[f64; 1]> = (-10..=10).map(|k| [f64::from(k) / 4.0]).collect();

    let sigma = 0.1;
    let weight = 1.0 / (samples.len() as f64 * sigma * std::f64::consts::TAU.sqrt());
    let matrix = KernelMatrix::between(&Kernel::rbf_sigma(sigma), &grid, &samples)?;

    let all = |n| (0..n).collect::<Vec<usize>>();
    let mut density = vec![0.0; grid.len()];
    let weights = vec![weight; samples.len()];
    matrix.pack::<f32>(&all(grid.len())).add_product(&all(samples.len()), &weights, &mut density);

    for ([x], p) in grid.iter().zip(density) {
        println!("{x:5.2} {p:.3} {}", "█".repeat((p * 80.0) as usize));
    }
    Ok(())
}
