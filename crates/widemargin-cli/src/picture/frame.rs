//! A picture's titles and axes.

use std::ops::Range;

use anyhow::{Result, ensure};
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

/// A range for an axis, which holds these values with some padding at each end.
pub fn padded_range(values: impl IntoIterator<Item = f64>) -> Result<Range<f64>> {
    let (min, max) =
        values.into_iter().fold((f64::MAX, f64::MIN), |(a, b), x| (a.min(x), b.max(x)));
    let size = min.abs().max(max.abs());
    ensure!(size < 1e100, "values beyond 1e100 cannot be drawn");
    let has_spread = max - min > (1e-12 * size).max(1e-100);
    let padding = if has_spread { 0.07 * (max - min) } else { (1e-3 * size).max(0.5) };
    Ok(min - padding..max + padding)
}

pub struct Axis {
    pub title: String,
    pub range: Range<f64>,
    /// On a categorical axis, the names of the intervals from 0 to 1, from 1 to 2 and so on.
    pub categories: Option<Vec<String>>,
}

impl Axis {
    pub fn numeric(title: impl Into<String>, range: Range<f64>) -> Self {
        Self { title: title.into(), range, categories: None }
    }

    pub fn categorical(title: impl Into<String>, categories: Vec<String>) -> Self {
        let range = 0.0..categories.len() as f64;
        Self { title: title.into(), range, categories: Some(categories) }
    }

    /// The number of numeric ticks that the axis has room for.
    pub fn max_ticks(&self) -> usize {
        match self.categories {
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

    /// The text along the axis: its categories, or its ticks' numbers.
    pub fn labels(&self) -> Vec<String> {
        self.categories.clone().unwrap_or_else(|| {
            let ticks = RangedCoordf64::from(self.range.clone()).key_points(self.max_ticks());
            ticks.into_iter().map(|value| self.tick(value)).collect()
        })
    }

    /// The midpoint and name of every category, or of at most `limit` evenly spaced ones.
    pub fn category_labels(&self, limit: usize) -> impl Iterator<Item = (f64, &String)> {
        let categories = self.categories.as_deref().unwrap_or_default();
        let step = categories.len().div_ceil(limit.max(1)).max(1);
        categories.iter().enumerate().step_by(step).map(|(k, name)| (k as f64 + 0.5, name))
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
