//! The usual kernels, straight from their definitions. Each panics if the lengths differ.

fn pairs<'a>(x: &'a [f64], z: &'a [f64]) -> impl Iterator<Item = (&'a f64, &'a f64)> {
    assert_eq!(x.len(), z.len(), "the rows differ in length");
    x.iter().zip(z)
}

/// `x·z`
pub fn linear(x: &[f64], z: &[f64]) -> f64 {
    pairs(x, z).map(|(x, z)| x * z).sum()
}

/// `(γ x·z + coef0)^degree`
pub fn polynomial(x: &[f64], z: &[f64], degree: u32, gamma: f64, coef0: f64) -> f64 {
    (gamma * linear(x, z) + coef0).powf(degree.into())
}

/// `exp(−γ ‖x − z‖²)`
pub fn rbf(x: &[f64], z: &[f64], gamma: f64) -> f64 {
    (-gamma * pairs(x, z).map(|(x, z)| (x - z) * (x - z)).sum::<f64>()).exp()
}

/// `tanh(γ x·z + coef0)`
pub fn sigmoid(x: &[f64], z: &[f64], gamma: f64, coef0: f64) -> f64 {
    (gamma * linear(x, z) + coef0).tanh()
}

/// `exp(−γ ‖x − z‖₁)`
pub fn laplacian(x: &[f64], z: &[f64], gamma: f64) -> f64 {
    (-gamma * pairs(x, z).map(|(x, z)| (x - z).abs()).sum::<f64>()).exp()
}

/// `exp(−γ Σ (xᵢ − zᵢ)² / (xᵢ + zᵢ))`, in which `0/0` is 0.
pub fn chi2(x: &[f64], z: &[f64], gamma: f64) -> f64 {
    let terms = pairs(x, z).filter(|(x, z)| x != z).map(|(x, z)| (x - z) * (x - z) / (x + z));
    (-gamma * terms.sum::<f64>()).exp()
}

/// `x·z / (‖x‖² + ‖z‖² − x·z)`, or 1 if both rows are zero.
pub fn tanimoto(x: &[f64], z: &[f64]) -> f64 {
    let union = linear(x, x) + linear(z, z) - linear(x, z);
    if union == 0.0 { 1.0 } else { linear(x, z) / union }
}

/// `Σⱼ uⱼ K(i, j) + bias` for every row `i`.
pub(crate) fn expansion(kernel: &dyn Fn(usize, usize) -> f64, u: &[f64], bias: f64) -> Vec<f64> {
    let support: Vec<usize> = (0..u.len()).filter(|&j| u[j] != 0.0).collect();
    let value = |i| kahan_sum(bias, support.iter().map(|&j| u[j] * kernel(i, j)));
    (0..u.len()).map(value).collect()
}

/// Carries each addition's rounding into the next. A plain sum of many terms can err by more than the solver did.
fn kahan_sum(start: f64, terms: impl Iterator<Item = f64>) -> f64 {
    let add = |(sum, lost): (f64, f64), term: f64| {
        let next = sum + (term + lost);
        (next, (term + lost) - (next - sum))
    };
    terms.fold((start, 0.0), add).0
}
