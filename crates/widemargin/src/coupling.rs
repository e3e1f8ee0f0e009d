//! From the probabilities `rᵢⱼ = P(i | i or j)` of each pair to those of the classes, by the second method
//! of Wu, Lin and Weng (2004):
//!
//! ```text
//! minimise  ½ Σ (rⱼᵢpᵢ − rᵢⱼpⱼ)² over the pairs  =  ½ pᵀQp     with Σ p = 1
//! ```
//!
//! At the optimum every `(Qp)ᵢ` equals `pᵀQp`. A sweep sets each `pᵢ` in turn so that its own does, and
//! keeps them all positive.

pub(crate) struct Coupling {
    classes: usize,
    q: Vec<f64>,
}

impl Coupling {
    pub(crate) fn new(classes: usize) -> Self {
        Self { classes, q: vec![0.0; classes * classes] }
    }

    /// Adds the pair in which class `i` beats class `j` with probability `r`.
    pub(crate) fn add(&mut self, i: usize, j: usize, r: f64) {
        let k = self.classes;
        self.q[i * k + i] += (1.0 - r) * (1.0 - r);
        self.q[j * k + j] += r * r;
        (self.q[i * k + j], self.q[j * k + i]) = (-r * (1.0 - r), -r * (1.0 - r));
    }

    /// Sweeps over the classes in `order`, from equal probabilities, until the condition holds within
    /// `tolerance`.
    pub(crate) fn solve(&self, order: &[usize], tolerance: f64) -> Vec<f64> {
        let k = self.classes;
        let row = |i: usize| &self.q[i * k..][..k];
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let (mut p, mut product) = (vec![1.0 / k as f64; k], vec![0.0; k]);
        for _ in 0..k.max(1000) {
            (0..k).for_each(|i| product[i] = dot(row(i), &p));
            let (mut quadratic, mut total) = (dot(&p, &product), 1.0);
            if product.iter().all(|value| (value - quadratic).abs() < tolerance) {
                break;
            }
            // Within a sweep, `p` stands for `p / total`.
            for &i in order {
                let change = (quadratic / total - product[i]) / row(i)[i];
                quadratic += change * (2.0 * product[i] + change * row(i)[i]);
                product.iter_mut().zip(row(i)).for_each(|(value, q)| *value += change * q);
                p[i] += change;
                total += change;
            }
            p.iter_mut().for_each(|p| *p /= total);
        }
        p
    }
}
