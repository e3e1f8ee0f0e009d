//! Tables with columns two spaces apart: the first flush left, and the others flush right.

use std::io::{self, Write};
use std::iter::{from_fn, once};

use comfy_table::CellAlignment::{Left, Right};
use comfy_table::{ColumnConstraint, Table, Width, presets};

/// comfy-table holds all of its rows in memory, so a long table is laid out this many at a time.
const ROWS_PER_CHUNK: usize = 64;

/// Calls `rows` twice: first to measure the columns, and then to write them.
pub fn write_table<I: Iterator<Item = Vec<String>>>(
    out: &mut dyn Write,
    header: &[impl ToString],
    rows: impl Fn() -> I,
) -> io::Result<()> {
    let lines = || once(header.iter().map(ToString::to_string).collect()).chain(rows());
    let mut widths = vec![0; header.len()];
    for chunk in chunks(lines()) {
        for (width, needed) in widths.iter_mut().zip(chunk.column_max_content_widths()) {
            *width = needed.max(*width);
        }
    }
    for mut chunk in chunks(lines()) {
        for (column, &width) in chunk.column_iter_mut().zip(&widths) {
            let (gap, alignment) = if column.index == 0 { (0, Left) } else { (2, Right) };
            let width = ColumnConstraint::Absolute(Width::Fixed(width.saturating_add(gap)));
            column.set_padding((gap, 0)).set_constraint(width).set_cell_alignment(alignment);
        }
        chunk.lines().try_for_each(|line| writeln!(out, "{line}"))?;
    }
    Ok(())
}

fn chunks(mut rows: impl Iterator<Item = Vec<String>>) -> impl Iterator<Item = Table> {
    from_fn(move || {
        let mut chunk = Table::new();
        chunk.load_style(presets::NOTHING).add_rows(rows.by_ref().take(ROWS_PER_CHUNK));
        (!chunk.is_empty()).then_some(chunk)
    })
}
