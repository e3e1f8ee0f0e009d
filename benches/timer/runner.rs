//! What the timer needs of each library.

use anyhow::Result;
use serde_json::{Value, json};

/// A library with the case's data in its own form.
pub trait Runner {
    fn fit(&mut self) -> Result<()>;
    fn predict(&self) -> Result<()>;
    /// Predicts this test row alone.
    fn predict_one(&self, row: usize) -> Result<()>;
    /// The fitted model. For two classes it has at least the keys of [`machine_json`].
    fn model(&self) -> Result<Value>;
}

/// `f(x) = Σ u·K(row, x) + bias` over the `(row, u)` of `terms`, up to its sign.
pub fn machine_json(terms: impl Iterator<Item = (usize, f64)>, bias: f64) -> Value {
    let (rows, u): (Vec<usize>, Vec<f64>) = terms.filter(|&(_, u)| u != 0.0).unzip();
    json!({ "rows": rows, "u": u, "bias": bias })
}
