//! Encodes the cells as sparse features, in place.

use std::collections::BTreeMap;

use widemargin_core::{Csr, memory};

use crate::error::ReadResult;
use crate::table::parse::{ParsedTable, StoredCell};
use crate::{Column, Note};

/// Encodes the schema's `columns`. To save memory, the features overwrite the table's cells, row after row.
/// Also returns the row and the schema's column of each cell that was filled with means, in order.
pub(crate) fn features(
    table: &mut ParsedTable,
    columns: &[Column],
) -> ReadResult<(Csr, Vec<[usize; 2]>)> {
    let (rows, width) = (table.cells.rows(), table.cells.width());
    let (positions, gap) = (&table.roles.features, required_gap(table, columns));
    let (mut values, mut indices) = table.cells.take_arrays(gap)?;
    let mut offsets = memory::with_capacity(rows + 1)?;
    let mut row_cells = memory::with_capacity(positions.len())?;
    let (mut len, mut filled, mut unseen) = (0, Vec::new(), BTreeMap::new());
    offsets.push(0);
    for row in 0..rows {
        // Copy the row's cells before its features overwrite them.
        let slots = positions.iter().map(|j| gap + row * width + j);
        row_cells.clear();
        row_cells.extend(slots.map(|at| StoredCell { number: values[at], tag: indices[at] }));
        let mut first_feature = 0;
        for (place, ((column, &j), &cell)) in
            columns.iter().zip(positions).zip(&row_cells).enumerate()
        {
            let is_known = column.encode(
                Some(cell).filter(|cell| !cell.is_missing()),
                |cell| table.number(cell, j, Some(column.means()[0])),
                |cell| table.cells.text(cell),
                |k, value| {
                    if value != 0.0 {
                        (indices[len], values[len]) = ((first_feature + k) as u32, value);
                        len += 1;
                    }
                },
            );
            if !is_known.map_err(|fault| table.error_at(row, fault))? {
                unseen.entry(j).or_insert((cell, 0)).1 += 1;
            }
            if cell.is_missing() {
                memory::reserve(&mut filled, 1)?;
                filled.push([row, place]);
            }
            first_feature += column.means().len();
        }
        offsets.push(len as u64);
    }
    table.notes.extend((!filled.is_empty()).then_some(Note::Filled(filled.len())));
    for (j, (first, rows)) in unseen {
        let (column, cell) = (table.headings.excerpt(j), table.cells.excerpt(first));
        table.notes.push(Note::Unseen { column, cell, rows });
    }
    indices.truncate(len);
    indices.shrink_to_fit();
    values.truncate(len);
    values.shrink_to_fit();
    Ok((Csr { offsets, indices, values }, filled))
}

/// How far ahead the cells must start so that the features never overwrite an unread one. A cell gives more than one
/// value only if it is a missing text, or if several of the schema's columns name it.
fn required_gap(table: &ParsedTable, columns: &[Column]) -> usize {
    let (cells, positions) = (&table.cells, &table.roles.features);
    let extra_values = |(column, &j): (&Column, &usize)| match column.means().len() {
        0 | 1 => 0,
        values => (values - 1) * cells.column(j).filter(|cell| cell.is_missing()).count(),
    };
    let repeats = positions.len().saturating_sub(cells.width()) * cells.rows();
    repeats + columns.iter().zip(positions).map(extra_values).sum::<usize>()
}
