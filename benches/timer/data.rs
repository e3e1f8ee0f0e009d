//! A case's rows: from a file, or generated.

use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use widemargin::Features;
use widemargin::io::{Dataset, Reader};

use crate::case::Case;

const GENERATED_WIDTH: usize = 16;

pub enum Data {
    File(Dataset),
    Generated { x: Vec<[f32; GENERATED_WIDTH]>, y: Vec<f64> },
}

impl Data {
    pub fn of(case: &Case) -> Result<Self> {
        match &case.data {
            Some(path) => Self::read(path),
            None => Ok(Self::generate(case.rows.unwrap_or_default(), case.gamma.is_some())),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::File(Reader::new().open(path)?))
    }

    /// Rows that are uniform in a cube. A plane with some noise divides the classes or, if
    /// `is_curved`, a wavy surface does.
    fn generate(rows: usize, is_curved: bool) -> Self {
        let mut random = Rng::with_seed(1);
        let mut uniform = || 2.0 * random.f32() - 1.0;
        let row = |_| {
            let x: [f32; GENERATED_WIDTH] = std::array::from_fn(|_| uniform());
            let wave = if is_curved { (3.0 * x[0]).sin() * x[1] } else { 0.0 };
            let side = x.iter().sum::<f32>() / 4.0 + wave + uniform() / 20.0;
            (x, f64::from(side.signum()))
        };
        let (x, y) = (0..rows).map(row).unzip();
        Self::Generated { x, y }
    }

    pub fn x(&self) -> Features<'_> {
        match self {
            Self::File(data) => data.features(),
            Self::Generated { x, .. } => {
                Features::dense(x.as_flattened(), x.len(), GENERATED_WIDTH)
                    .expect("every row has the same width")
            }
        }
    }

    pub fn y(&self) -> &[f64] {
        match self {
            Self::File(data) => data.labels(),
            Self::Generated { y, .. } => y,
        }
    }

    pub fn classes(&self) -> Vec<i32> {
        self.y().iter().map(|&y| y as i32).collect()
    }
}
