//! Times one Rust library on one case, for `benches/compare`.
//!
//! It loads the data, prints `null`, and then answers each [request](Request) on its standard input with a line
//! of JSON. So the caller decides how often to repeat, and how long to wait.

mod case;
mod data;
mod ours;
mod product;
#[cfg(feature = "rivals")]
mod rivals;
mod runner;

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use clap::{Parser, ValueEnum};
use serde_json::{Value, json};
use widemargin::io::Reader;

use crate::case::{Case, Library};
use crate::data::Data;
use crate::runner::Runner;

/// A call that is shorter than this is repeated, and its mean time counts.
const MIN_DURATION: Duration = Duration::from_millis(20);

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
    /// The last fit's model, as JSON.
    Model,
}

fn seconds<T>(mut call: impl FnMut() -> Result<T>) -> Result<Value> {
    let (start, mut calls) = (Instant::now(), 0);
    // Reading the clock takes as long as the shortest calls, so it is read less and less often.
    while start.elapsed() < MIN_DURATION {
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
    let mut runner: Box<dyn Runner> = match case.library {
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
            Request::Fit => seconds(|| runner.fit())?,
            Request::Predict => seconds(|| runner.predict())?,
            Request::PredictOne => {
                seconds(|| runner.predict_one(test_rows.next().unwrap_or_default()))?
            }
            Request::Read => {
                seconds(|| Ok(Reader::new().open(case.data.clone().unwrap_or_default())?))?
            }
            Request::Product => json!(product::seconds_per_multiply_add()),
            Request::Model => runner.model()?,
        };
        println!("{answer}");
    }
    Ok(())
}
