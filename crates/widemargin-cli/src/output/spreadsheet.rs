//! CSV whose text stays text when a spreadsheet opens it.

use std::borrow::Cow;
use std::io::{self, Write};

/// A spreadsheet runs a cell that starts with one of these. Some locales also take the wide forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn write_rows(
    out: &mut dyn Write,
    rows: impl Iterator<Item = anyhow::Result<Vec<String>>>,
) -> anyhow::Result<()> {
    // A closed pipe must stay recognisable, which it is not inside csv's own error.
    let unwrapped = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::Writer::from_writer(out);
    for row in rows {
        let row = row?;
        let cells = Vec::from_iter(row.iter().map(|cell| inert(cell)));
        writer.write_record(cells.iter().map(|cell| cell.as_bytes())).map_err(unwrapped)?;
    }
    Ok(writer.flush()?)
}

/// Puts an apostrophe before a cell that would run as a formula. A signed number or percentage is none,
/// whatever its points and commas.
fn inert(cell: &str) -> Cow<'_, str> {
    let is_number = || {
        let digits = cell.strip_suffix('%').unwrap_or(cell).replace([',', '.'], "");
        digits.ends_with(|c: char| c.is_ascii_digit()) && digits.parse::<f64>().is_ok()
    };
    let is_formula = cell.trim_start().starts_with(FORMULA_STARTS) && !is_number();
    if is_formula || cell.starts_with(['\t', '\r']) {
        format!("'{cell}").into()
    } else {
        cell.into()
    }
}
