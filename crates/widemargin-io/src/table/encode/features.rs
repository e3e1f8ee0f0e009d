//! Learns a schema from a table's columns, and turns their cells into features by one.

use std::collections::BTreeMap;
use std::mem;

use widemargin_core::memory;

use crate::error::table_fault::Failure;
use crate::table::parse::cell_store::Cell;
use crate::table::parse::parsed_table::{COLUMN_BYTES, Sheet};
use crate::table::{Note, TableFault};
use crate::{Column, MAX_VALUES};

/// Features in CSR form, without zeros.
#[derive(Clone, Debug)]
pub(crate) struct Encoded {
    pub(crate) offsets: Vec<u64>,
    pub(crate) indices: Vec<u32>,
    pub(crate) values: Vec<f64>,
}

pub(crate) fn learn(
    sheet: &Sheet,
    column: usize,
    is_numeric: bool,
    weights: Option<&[f64]>,
) -> Result<Column, Failure> {
    let (grid, name) = (&sheet.grid, sheet.outline.heading(column));
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    let present = || grid.column(column).enumerate().filter(|(_, cell)| !cell.is_missing());
    if present().next().is_none() {
        return Err(TableFault::EmptyColumn(sheet.outline.shown(column)).into());
    }
    let total = present().map(|(row, _)| weight(row)).sum::<f64>().max(f64::MIN_POSITIVE);
    if is_numeric {
        let term = |(row, cell)| match sheet.number(cell, column, None) {
            Ok(number) => Ok(weight(row) / total * number),
            Err(fault) => Err(sheet.error(row, fault)),
        };
        let mean: f64 = present().map(term).sum::<Result<_, _>>()?;
        return Ok(Column::numeric(name, mean.clamp(f64::MIN, f64::MAX)));
    }

    let mut shares: BTreeMap<_, f64> = BTreeMap::new();
    for (row, cell) in present() {
        *shares.entry(grid.text(cell)).or_default() += weight(row) / total;
        if shares.len() > MAX_VALUES {
            let (column, cell) = (sheet.outline.shown(column), sheet.shown(cell));
            return Err(TableFault::TooManyValues { column, cell }.into());
        }
    }
    memory::probe(shares.keys().map(|value| 2 * value.len() + COLUMN_BYTES).sum())?;
    Ok(Column::text(name, shares.into_iter().map(|(value, share)| (value.into_owned(), share))))
}

/// The features of the file's columns at `positions`. They overwrite the sheet's cells, row after row.
pub(crate) fn encode(
    sheet: &mut Sheet,
    columns: &[Column],
    positions: &[usize],
    notes: &mut Vec<Note>,
) -> Result<Encoded, Failure> {
    let (rows, width) = (sheet.grid.rows(), sheet.grid.width());
    let lead = make_room(sheet, columns, positions)?;
    let (mut values, mut indices) =
        (mem::take(&mut sheet.grid.numbers), mem::take(&mut sheet.grid.tags));
    let (mut offsets, mut cells) =
        (memory::with_capacity(rows + 1)?, memory::with_capacity(positions.len())?);
    let (mut len, mut filled, mut unseen) = (0, 0, BTreeMap::new());
    offsets.push(0);
    for row in 0..rows {
        let start = lead + row * width;
        cells.clear();
        cells.extend(
            positions.iter().map(|j| Cell { number: values[start + j], tag: indices[start + j] }),
        );
        let mut first = 0;
        for ((column, &position), &cell) in columns.iter().zip(positions).zip(&cells) {
            let mut set = |k: usize, value: f64| {
                if value != 0.0 {
                    (indices[len], values[len]) = ((first + k) as u32, value);
                    len += 1;
                }
            };
            if cell.is_missing() {
                column.means().iter().enumerate().for_each(|(k, &mean)| set(k, mean));
                filled += 1;
            } else if column.values().is_none() {
                let number = sheet.number(cell, position, Some(column.means()[0]));
                set(0, number.map_err(|fault| sheet.error(row, fault))?);
            } else if let Some(k) = column.position(&sheet.grid.text(cell)) {
                set(k, 1.0);
            } else {
                unseen.entry(position).or_insert((cell, 0)).1 += 1;
            }
            first += column.means().len();
        }
        offsets.push(len as u64);
    }
    notes.extend((filled > 0).then_some(Note::Filled(filled)));
    notes.extend(unseen.into_iter().map(|(position, (cell, rows))| Note::Unseen {
        column: sheet.outline.shown(position),
        cell: sheet.shown(cell),
        rows,
    }));
    indices.truncate(len);
    indices.shrink_to_fit();
    values.truncate(len);
    values.shrink_to_fit();
    Ok(Encoded { offsets, indices, values })
}

/// Moves the cells back so far that the features never catch up with them, and tells how far. A cell gives more
/// than one value only if it is a missing text, or if several of the schema's columns name it.
fn make_room(sheet: &mut Sheet, columns: &[Column], positions: &[usize]) -> Result<usize, Failure> {
    let grid = &mut sheet.grid;
    let shares = |(column, &position): (&Column, &usize)| match column.means().len() {
        0 | 1 => 0,
        values => (values - 1) * grid.column(position).filter(|cell| cell.is_missing()).count(),
    };
    let repeats = positions.len().saturating_sub(grid.width()) * grid.rows();
    let lead = repeats + columns.iter().zip(positions).map(shares).sum::<usize>();
    if lead > 0 {
        grid.reserve(lead)?;
        grid.numbers.splice(..0, std::iter::repeat_n(0.0, lead));
        grid.tags.splice(..0, std::iter::repeat_n(0, lead));
    }
    Ok(lead)
}
