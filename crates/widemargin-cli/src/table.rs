//! Text for people.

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
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            let padding = " ".repeat(width - cell.chars().count());
            if column == 0 { format!("{cell}{padding}") } else { format!("  {padding}{cell}") }
        });
        cells.chain(["\n".to_owned()]).collect::<String>()
    };
    rows.iter().map(line).collect()
}
