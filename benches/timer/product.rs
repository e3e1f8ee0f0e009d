//! A baseline for this processor: faer's plain `f32` matrix product, on all of the pool's threads.

use std::time::Instant;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, Par};
use rayon::prelude::*;

const SIZE: usize = 1024;
const PRODUCTS: usize = 24;

pub fn seconds_per_multiply_add() -> f64 {
    let a = Mat::<f32>::from_fn(SIZE, SIZE, |i, j| ((i + 3 * j) % 7) as f32);
    let mut results = vec![a.clone(); PRODUCTS];
    let start = Instant::now();
    results.par_iter_mut().for_each(|out| matmul(out, Accum::Replace, &a, &a, 1.0, Par::Seq));
    start.elapsed().as_secs_f64() / (PRODUCTS * SIZE.pow(3)) as f64
}
