//! Drops or refuses the rows that have a missing cell which no mean can replace.

use widemargin_core::memory;

use crate::error::ReadResult;
use crate::table::parse::ParsedTable;
use crate::{Missing, Note, TableFault};

pub(crate) fn drop_incomplete_rows(table: &mut ParsedTable) -> ReadResult<()> {
    let ParsedTable { cells, headings, roles, options, .. } = &*table;
    let (rows, policy) = (cells.rows(), options.missing_policy());
    let present = |j: usize| cells.columns[j].numbers + cells.columns[j].words;
    let features = roles.features.iter().copied().filter(|_| policy != Missing::Mean);
    let needed =
        features.chain([roles.kept_label, roles.weight, roles.group].into_iter().flatten());
    let mut incomplete: Vec<usize> = needed.filter(|&j| present(j) < rows).collect();
    incomplete.sort_unstable();
    if incomplete.is_empty() {
        return Ok(());
    }
    if let Some(&empty) = incomplete
        .iter()
        .find(|&&j| (options.is_training() || options.relearns_schema) && present(j) == 0)
    {
        return Err(TableFault::EmptyColumn(headings.excerpt(empty)).into());
    }

    let mut kept = memory::with_capacity(rows)?;
    for row in 0..rows {
        match incomplete.iter().find(|&&j| cells.cell(row, j).is_missing()) {
            None => kept.push(row),
            Some(&j) if policy == Missing::Refuse => {
                return Err(table.error_at(row, TableFault::MissingCell(headings.excerpt(j))));
            }
            Some(_) => {}
        }
    }
    // A file to predict may have no usable row: its rows then simply get no prediction.
    if kept.is_empty() && (options.schema.is_none() || roles.kept_label.is_some()) {
        return Err(TableFault::AllDropped.into());
    }
    table.notes.push(Note::Dropped(rows - kept.len()));
    table.cells.retain(&kept);
    table.row_map.kept = kept.into();
    Ok(())
}
