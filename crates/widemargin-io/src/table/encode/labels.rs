//! Extracts the columns that describe a row without being features: its label, its weight and its group.

use std::sync::OnceLock;

use widemargin_core::memory::{self, OutOfMemory};

use crate::TableFault;
use crate::error::ReadResult;
use crate::table::cell::parse_number;
use crate::table::parse::{ParsedTable, StoredCell, TextList};

#[derive(Clone, Debug, Default)]
pub(crate) struct LabelColumn {
    pub(crate) heading: String,
    pub(crate) texts: TextList,
    /// The id of each row's label in `texts`.
    pub(crate) ids: Vec<u32>,
    /// The labels as numbers, up to the first that is not one.
    pub(crate) numbers: Vec<f64>,
    pub(crate) are_text: bool,
    /// Built on demand, since a string takes more memory than several features.
    pub(crate) strings: OnceLock<Vec<String>>,
}

impl LabelColumn {
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let ids = rows.iter().filter_map(|&row| self.ids.get(row).copied()).collect();
        let numbers = rows.iter().map_while(|&row| self.numbers.get(row).copied()).collect();
        let (heading, texts) = (self.heading.clone(), self.texts.clone());
        Self { heading, texts, ids, numbers, are_text: self.are_text, strings: OnceLock::new() }
    }
}

/// The id of each label's text. Texts that were not kept are added to the dictionary.
pub(crate) fn label_ids(table: &mut ParsedTable) -> Result<Vec<u32>, OutOfMemory> {
    let ParsedTable { cells, roles, .. } = table;
    let Some(column) = roles.kept_label else { return Ok(Vec::new()) };
    let mut ids = memory::with_capacity(cells.rows())?;
    for row in 0..cells.rows() {
        let cell = cells.cell(row, column);
        let intern = || {
            let text = cells.text(cell).into_owned();
            cells.dictionary.intern(&text)
        };
        ids.push(cell.text_id().map_or_else(intern, Ok)?);
    }
    Ok(ids)
}

/// Builds the labels from the `ids` of their texts, and takes over the table's dictionary.
pub(crate) fn labels(table: &mut ParsedTable, ids: Vec<u32>) -> Result<LabelColumn, OutOfMemory> {
    let Some(column) = table.roles.kept_label else { return Ok(LabelColumn::default()) };
    let text = |id: u32| table.cells.dictionary.texts.get(id);
    let number = |&id: &u32| {
        table.number(StoredCell::new(parse_number(text(id))?, Some(id)), column, None).ok()
    };
    let mut numbers = Vec::new();
    for number in ids.iter().map_while(number) {
        // This allocates once, and only if the first label is a number.
        numbers.try_reserve_exact(ids.len() - numbers.len()).or(Err(OutOfMemory))?;
        numbers.push(number);
    }
    let has_leading_zero = |&id: &u32| matches!(text(id).as_bytes(), [b'0', b'0'..=b'9', ..]);
    let are_text = table.roles.forced_text.contains(&column)
        || numbers.len() < ids.len()
        || ids.iter().any(has_leading_zero);
    let heading = table.headings.excerpt(column);
    let texts = std::mem::take(&mut table.cells.dictionary).texts;
    Ok(LabelColumn { heading, texts, ids, numbers, are_text, strings: OnceLock::new() })
}

pub(crate) fn weights(table: &ParsedTable) -> ReadResult<Option<Vec<f64>>> {
    let Some(column) = table.roles.weight else { return Ok(None) };
    let mut weights = memory::with_capacity(table.cells.rows())?;
    for (row, cell) in table.cells.column(column).enumerate() {
        let weight = match table.number(cell, column, None) {
            Ok(..0.0) => Err(TableFault::NegativeWeight(table.cells.excerpt(cell))),
            other => other,
        };
        weights.push(weight.map_err(|fault| table.error_at(row, fault))?);
    }
    Ok(Some(weights))
}

pub(crate) fn groups(table: &ParsedTable) -> Result<Option<Vec<String>>, OutOfMemory> {
    /// The bytes that an allocator adds to a short string.
    const OVERHEAD: usize = 32;
    let Some(column) = table.roles.group else { return Ok(None) };
    let texts = || table.cells.column(column).map(|cell| table.cells.text(cell));
    memory::probe(texts().map(|text| size_of::<String>() + OVERHEAD + text.len()).sum())?;
    memory::collect(texts().map(String::from)).map(Some)
}
