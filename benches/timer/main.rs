//! Times one Rust library on one case, for `benches/compare`.
//!
//! It loads the data, prints `null`, and then answers each [request](Request) on its standard input with a line
//! of JSON. So the caller decides how often to repeat, and how long to wait.

mod data;
mod ours;
mod product;
#[cfg(feature = "rivals")]
mod rivals;

use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use clap::{Parser, ValueEnum};
use serde_json::{Value, json};
use widemargin::io::Reader;

use crate::data::Data;

/// A call that is shorter than this is repeated, and its mean time counts.
const SHORTEST: Duration = Duration::from_millis(20);

#[derive(Parser)]
struct Case {
    library: Library,
    /// LIBSVM text. Without it the rows are generated.
    #[arg(long)]
    data: Option<PathBuf>,
    /// The rows to predict [default: the training rows]
    #[arg(long)]
    test: Option<PathBuf>,
    /// How many rows to generate
    #[arg(long, required_unless_present = "data")]
    rows: Option<usize>,
    #[arg(long, default_value_t = 1.0)]
    c: f64,
    /// Without it the kernel is linear
    #[arg(long)]
    gamma: Option<f64>,
    /// Makes it a regression
    #[arg(long)]
    epsilon: Option<f64>,
    /// The instruction set to force on widemargin
    #[arg(long)]
    simd: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Library {
    Widemargin,
    #[cfg(feature = "rivals")]
    LibsvmRs,
    #[cfg(feature = "rivals")]
    LinfaSvm,
    #[cfg(feature = "rivals")]
    Smartcore,
}

#[derive(Clone, Copy, ValueEnum)]
enum Request {
    /// The seconds of a fit.
    Fit,
    /// The seconds to predict the test rows together.
    Predict,
    /// The mean seconds to predict one of them alone.
    PredictOne,
    /// The seconds to read the data file.
    Read,
    /// The seconds of one multiply-add in faer's `f32` matrix product.
    Product,
    /// What there is to know of the last fit.
    Model,
}

/// A library with the case's data in its own form.
trait Contestant {
    fn fit(&mut self) -> Result<()>;
    fn predict(&self) -> Result<()>;
    /// Predicts this test row alone.
    fn predict_one(&self, row: usize) -> Result<()>;
    /// For two classes, at least the [`machine`].
    fn model(&self) -> Result<Value>;
}

/// `f(x) = Σ u·K(row, x) + bias` over the `(row, u)` of `terms`, up to its sign.
fn machine(terms: impl Iterator<Item = (usize, f64)>, bias: f64) -> Value {
    let (rows, u): (Vec<usize>, Vec<f64>) = terms.filter(|&(_, u)| u != 0.0).unzip();
    json!({ "rows": rows, "u": u, "bias": bias })
}

fn seconds<T>(mut call: impl FnMut() -> Result<T>) -> Result<Value> {
    let (start, mut calls) = (Instant::now(), 0);
    // Looking at the clock takes as long as the shortest calls do, so it is done ever more rarely.
    while start.elapsed() < SHORTEST {
        let more = 1 + calls / 8;
        (0..more).try_for_each(|_| call().map(|result| drop(black_box(result))))?;
        calls += more;
    }
    Ok(json!(start.elapsed().as_secs_f64() / f64::from(calls)))
}

fn main() -> Result<()> {
    let case = Case::parse();
    let training = Data::of(&case)?;
    let test = case.test.as_deref().map(Data::read).transpose()?;
    let test = test.as_ref().unwrap_or(&training);
    let mut contestant: Box<dyn Contestant> = match case.library {
        Library::Widemargin => Box::new(ours::Widemargin::new(&case, &training, test)?),
        #[cfg(feature = "rivals")]
        Library::LibsvmRs => Box::new(rivals::LibsvmRs::new(&case, &training, test)?),
        #[cfg(feature = "rivals")]
        Library::LinfaSvm => Box::new(rivals::Linfa::new(&case, &training, test)?),
        #[cfg(feature = "rivals")]
        Library::Smartcore => Box::new(rivals::Smartcore::new(&case, &training, test)?),
    };

    println!("null");
    let mut test_rows = (0..test.y().len()).cycle();
    for line in std::io::stdin().lines() {
        let answer = match Request::from_str(&line?, false).map_err(Error::msg)? {
            Request::Fit => seconds(|| contestant.fit())?,
            Request::Predict => seconds(|| contestant.predict())?,
            Request::PredictOne => {
                seconds(|| contestant.predict_one(test_rows.next().unwrap_or_default()))?
            }
            Request::Read => {
                seconds(|| Ok(Reader::new().open(case.data.clone().unwrap_or_default())?))?
            }
            Request::Product => json!(product::seconds_per_multiply_add()),
            Request::Model => contestant.model()?,
        };
        println!("{answer}");
    }
    Ok(())
}
