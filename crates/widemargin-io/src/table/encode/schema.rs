//! Learns a schema from a training table: each numeric column's mean, and each text column's values.

use std::collections::BTreeMap;

use widemargin_core::memory;

use super::warnings::review_columns;
use crate::error::ReadResult;
use crate::table::parse::{COLUMN_BYTES, ParsedTable};
use crate::{Column, MAX_VALUES, Schema, TableFault};

pub(crate) fn learn_schema(table: &mut ParsedTable, weights: Option<&[f64]>) -> ReadResult<Schema> {
    let (options, earlier) = (table.options, table.options.schema.as_ref());
    let learn = |(k, &j): (usize, &usize)| {
        let name =
            earlier.map_or_else(|| table.headings.name(j), |it| it.columns()[k].name().to_owned());
        learn_column(table, j, name, weights)
    };
    let columns: Vec<Column> =
        table.roles.features.iter().enumerate().map(learn).collect::<Result<_, _>>()?;
    table.notes.extend(review_columns(table, &columns)?);
    // A file without a header must not replace an earlier name by a number.
    let kept_label = earlier.filter(|_| !table.headings.has_header).and_then(Schema::label);
    let label = kept_label.map(String::from).or(table.roles.label.map(|j| table.headings.name(j)));
    let markers = options.missing_markers.as_deref().or_else(|| earlier?.missing_markers());
    let schema = Schema::new(columns, label, options.missing_policy());
    Ok(schema.of_file(table.legacy_encoding.map(String::from), markers.map(<[_]>::to_vec)))
}

fn learn_column(
    table: &ParsedTable,
    j: usize,
    name: String,
    weights: Option<&[f64]>,
) -> ReadResult<Column> {
    let ParsedTable { cells, headings, .. } = table;
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    let present = || cells.column(j).enumerate().filter(|(_, cell)| !cell.is_missing());
    if present().next().is_none() {
        return Err(TableFault::EmptyColumn(headings.excerpt(j)).into());
    }
    let total = present().map(|(row, _)| weight(row)).sum::<f64>().max(f64::MIN_POSITIVE);
    if cells.columns[j].is_numeric {
        let term = |(row, cell)| match table.number(cell, j, None) {
            Ok(number) => Ok(weight(row) / total * number),
            Err(fault) => Err(table.error_at(row, fault)),
        };
        let mean: f64 = present().map(term).sum::<Result<_, _>>()?;
        return Ok(Column::numeric(name, mean.clamp(f64::MIN, f64::MAX)));
    }

    let mut shares: BTreeMap<_, f64> = BTreeMap::new();
    for (row, cell) in present() {
        *shares.entry(cells.text(cell)).or_default() += weight(row) / total;
        if shares.len() > MAX_VALUES {
            let (column, cell) = (headings.excerpt(j), cells.excerpt(cell));
            return Err(TableFault::TooManyValues { column, cell }.into());
        }
    }
    memory::probe(shares.keys().map(|value| 2 * value.len() + COLUMN_BYTES).sum())?;
    Ok(Column::text(name, shares.into_iter().map(|(it, share)| (it.into(), share))))
}
