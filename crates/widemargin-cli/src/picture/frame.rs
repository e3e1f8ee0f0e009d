//! A picture's titles and axes.

use std::ops::Range;

use anyhow::{Result, ensure};
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

/// An axis's extent: some values, with room around them.
pub fn span(values: impl IntoIterator<Item = f64>) -> Result<Range<f64>> {
    let (least, most) = values
        .into_iter()
        .fold((f64::MAX, f64::MIN), |(least, most), x| (least.min(x), most.max(x)));
    let size = least.abs().max(most.abs());
    ensure!(size < 1e100, "values beyond 1e100 cannot be drawn");
    let room = if most - least > (1e-12 * size).max(1e-100) {
        0.07 * (most - least)
    } else {
        (1e-3 * size).max(0.5)
    };
    Ok(least - room..most + room)
}

pub struct Axis {
    pub title: String,
    pub range: Range<f64>,
    /// The names of the bands from 0 to 1, from 1 to 2 and so on, in place of numbers.
    pub bands: Option<Vec<String>>,
}

impl Axis {
    pub fn of(title: impl Into<String>, range: Range<f64>) -> Self {
        Self { title: title.into(), range, bands: None }
    }

    pub fn banded(title: impl Into<String>, bands: Vec<String>) -> Self {
        Self { title: title.into(), range: 0.0..bands.len() as f64, bands: Some(bands) }
    }

    /// The most numbers that it has room for.
    pub fn most_ticks(&self) -> usize {
        match self.bands {
            Some(_) => 0,
            None if self.tick(self.range.end).len() > 10 => 4,
            None => 8,
        }
    }

    pub fn tick(&self, value: f64) -> String {
        let Range { start, end } = self.range;
        let (width, size) = (end - start, start.abs().max(end.abs()));
        let digits = 6.max((size / width).log10() as usize + 3);
        format!("{:.digits$}", gpoint::GPoint(if value.abs() < 1e-9 * width { 0.0 } else { value }))
    }

    /// The names or the numbers along it.
    pub fn labels(&self) -> Vec<String> {
        self.bands.clone().unwrap_or_else(|| {
            let ticks = RangedCoordf64::from(self.range.clone()).key_points(self.most_ticks());
            ticks.into_iter().map(|value| self.tick(value)).collect()
        })
    }

    /// The middle and the name of every band, or of as many evenly spaced ones as there is room for.
    pub fn named_bands(&self, most: usize) -> impl Iterator<Item = (f64, &String)> {
        let bands = self.bands.as_deref().unwrap_or_default();
        let step = bands.len().div_ceil(most.max(1)).max(1);
        bands.iter().enumerate().step_by(step).map(|(band, name)| (band as f64 + 0.5, name))
    }

    /// `count` evenly spaced values, from end to end.
    pub fn samples(&self, count: usize) -> impl Iterator<Item = f64> + Clone + use<> {
        let Range { start, end } = self.range;
        (0..count).map(move |k| start + (end - start) * k as f64 / (count - 1) as f64)
    }
}

pub struct Frame {
    pub title: String,
    pub subtitle: String,
    pub axes: [Axis; 2],
}
