//! How numbers, labels and features are written for people to read.

use std::fmt::Display;

use gpoint::GPoint;
use widemargin::{IndexBase, Label, Schema};

/// The text on one line, with any control character escaped so that a terminal does not act on it.
pub fn printable(text: impl Display) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_default().collect() } else { String::from(c) };
    text.to_string().chars().map(escape).collect()
}

/// The first ten labels, separated by commas.
pub fn label_list<'a>(mut labels: impl Iterator<Item = &'a Label>) -> String {
    let shown: Vec<String> = labels.by_ref().take(10).map(printable).collect();
    shown.join(", ") + labels.next().map_or("", |_| ", ...")
}

/// Names a feature by its column's heading, or by its index in a sparse file.
pub fn feature_name(schema: Option<&Schema>, base: Option<IndexBase>, feature: usize) -> String {
    printable(match schema.and_then(|schema| schema.features().nth(feature)) {
        Some((column, Some(value))) => format!("{}={value}", column.name()),
        Some((column, None)) => column.name().to_owned(),
        None => format!("feature {}", feature + base.unwrap_or(IndexBase::One) as usize),
    })
}

/// The value, or a dash if it is absent.
pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

/// A number to seven significant digits, or a dash if it is absent.
pub fn figure(value: impl Into<Option<f64>>) -> String {
    or_dash(value.into().map(|value| match value.abs() {
        0.0 => "0".to_owned(),
        size @ 1e-3..1e7 => format!("{value:.*}", (6.0 - size.log10().floor()) as usize),
        _ => format!("{value:.6e}"),
    }))
}

/// A [`figure`] that is rounded in one direction, so that a printed interval contains the true one.
pub fn bound(value: f64, round: fn(f64) -> f64) -> String {
    let scale = 10_f64.powf(6.0 - value.abs().log10().floor());
    figure(if scale.is_finite() { round(value * scale) / scale } else { value })
}

/// A hyperparameter's value. A power of two with many digits is written as `2^k`.
pub fn parameter(value: f64) -> String {
    let (plain, exponent) = (GPoint(value).to_string(), value.log2());
    let is_long_power = exponent.fract() == 0.0 && exponent.abs() > 3.0 && plain.len() > 5;
    if is_long_power { format!("2^{exponent}") } else { plain }
}

/// A cross-validated score, to four significant digits.
pub fn score(score: f64) -> String {
    format!("{:#.4}", GPoint(score)).trim_end_matches('.').to_owned()
}

/// A share as a percentage, or a dash if it is absent.
pub fn percent(share: Option<f64>) -> String {
    or_dash(share.map(|it| format!("{:.2}%", 100.0 * it)))
}

/// A rough estimate, to two significant digits.
pub fn rough(value: f64) -> String {
    GPoint(format!("{value:.1e}").parse().unwrap_or(value)).to_string()
}
