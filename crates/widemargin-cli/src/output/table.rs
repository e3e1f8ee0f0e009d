//! Text for people.

use std::io::{self, Write};

use widemargin::Label;

/// A label on one line, with nothing in it that a terminal would act on.
pub fn printable(label: &Label) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_default().collect() } else { String::from(c) };
    label.to_string().chars().map(escape).collect()
}

/// Seven significant digits, or a dash.
pub fn figure(value: Option<f64>) -> String {
    match value {
        None => "-".to_owned(),
        Some(0.0) => "0".to_owned(),
        Some(value) if (1e-3..1e7).contains(&value.abs()) => {
            format!("{value:.*}", (6.0 - value.abs().log10().floor()) as usize)
        }
        Some(value) => format!("{value:.6e}"),
    }
}

/// A [`figure`] that is rounded in one direction, as the end of an interval must be.
pub fn rounded(value: f64, round: fn(f64) -> f64) -> String {
    let scale = 10_f64.powf(6.0 - value.abs().log10().floor());
    figure(Some(if scale.is_finite() { round(value * scale) / scale } else { value }))
}

/// Columns two spaces apart: the first flush left, the others flush right.
pub fn table(rows: &[Vec<String>]) -> String {
    lines(|| rows.iter()).collect()
}

/// Writes a [`table`] without holding it in memory.
pub fn write_table<I: Iterator<Item: AsRef<[String]>>>(
    out: &mut dyn Write,
    rows: impl Fn() -> I,
) -> io::Result<()> {
    lines(rows).try_for_each(|line| out.write_all(line.as_bytes()))
}

/// Goes through the rows twice, first for the columns' widths.
fn lines<I: Iterator<Item: AsRef<[String]>>>(rows: impl Fn() -> I) -> impl Iterator<Item = String> {
    let mut widths = Vec::new();
    for row in rows() {
        widths.resize(row.as_ref().len(), 0);
        for (width, cell) in widths.iter_mut().zip(row.as_ref()) {
            *width = cell.chars().count().max(*width);
        }
    }
    rows().map(move |row| {
        let cells = row.as_ref().iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            let padding = " ".repeat(width - cell.chars().count());
            if column == 0 { format!("{cell}{padding}") } else { format!("  {padding}{cell}") }
        });
        cells.chain(["\n".to_owned()]).collect()
    })
}
