//! The single pass over the source, which fills a [`ParsedTable`].

use std::io::Read;

use widemargin_core::memory;

use super::cell_store::{CellStore, Retention};
use super::{COLUMN_BYTES, CopiedColumns, ParsedTable};
use crate::error::{ReadResult, UnnamedError};
use crate::source::detect_arff;
use crate::table::infer::{ColumnRoles, Headings, Hints, infer_dialect};
use crate::table::split::{DecodedText, Record, RecordReader};
use crate::{Cause, Note, TableFault, TableReader};

/// The headings are inferred from at most this many rows and bytes.
const HEAD_ROWS: usize = 2000;
const HEAD_BYTES: usize = 1 << 22;

pub(crate) fn load(source: impl Read, options: &TableReader) -> ReadResult<ParsedTable<'_>> {
    let hints = Hints::new(options)?;
    let mut text = DecodedText::new(source, hints.legacy_encoding)?;
    let skipped = text.skip_lines(options.skipped_lines.unwrap_or(0))?;
    let sample = text.sample()?;
    let (dialect, arff) = (infer_dialect(sample, &hints), detect_arff(sample, skipped));
    let table = read_rows(RecordReader::new(text, dialect, skipped + 1), &hints);

    // ARFF is refused, unless all of its declarations were taken for a title, which does no harm.
    let Some(data_line) = arff else { return table };
    let table = table.ok().filter(|it| data_line.is_some_and(|line| it.headings.first_line > line));
    Ok(table.ok_or(Cause::Arff(data_line))?)
}

fn read_rows<'a>(mut records: RecordReader, hints: &Hints<'a>) -> ReadResult<ParsedTable<'a>> {
    let mut head = Vec::new();
    records.read_many(HEAD_ROWS, HEAD_BYTES, &mut head)?;
    let widest = head.iter().map(Record::len).max().unwrap_or(0);
    memory::probe(widest * COLUMN_BYTES)?;
    // A line with just `""` is a row only in a table of one column.
    let is_row = |row: &Record| widest == 1 || row.trimmed_len() > 0;
    head.retain(is_row);
    let mut table = empty_table(&mut head, records.dialect.delimiter, hints)?;

    let mut oddities = [None, None];
    let mut push = |row: &Record| {
        note_oddities(&table, row, &mut oddities);
        push_row(&mut table, row, hints)
    };
    head.into_iter().try_for_each(|row| push(&row))?;
    let mut row = Record::default();
    while records.read(&mut row)? {
        if is_row(&row) {
            push(&row)?;
        }
    }
    table.legacy_encoding = records.text.legacy_encoding();
    table.notes.splice(..0, records.text.notes());
    table.notes.extend(oddities.into_iter().flatten());
    if table.row_map.file_rows == 0 { Err(Cause::Empty.into()) } else { Ok(table) }
}

/// Sets up a table from its first rows, and removes any title from them.
fn empty_table<'a>(
    head: &mut Vec<Record>,
    delimiter: u8,
    hints: &Hints<'a>,
) -> Result<ParsedTable<'a>, Cause> {
    if head.iter().all(|row| row.trimmed_len() == 0) {
        return Err(Cause::Empty);
    }
    let (options, mut notes) = (hints.options, Vec::new());
    let headings = Headings::infer(head, hints, &mut notes);
    let cells = CellStore::new(choose_retention(head, &headings, options))?;
    let copied = CopiedColumns::new(&options.copied, &headings)?;
    let (roles, row_map, legacy_encoding) = Default::default();
    Ok(ParsedTable {
        options,
        headings,
        roles,
        cells,
        copied,
        row_map,
        delimiter,
        legacy_encoding,
        notes,
    })
}

fn push_row(table: &mut ParsedTable, row: &Record, hints: &Hints) -> ReadResult<()> {
    let Headings { has_header, first_line, width, .. } = table.headings;
    if has_header && row.line == first_line {
        return Ok(());
    }
    if row.len() < width || row.trimmed_len() > table.cells.width() {
        let fault = TableFault::Ragged { found: row.len(), expected: width };
        return Err(UnnamedError::at(row.line, fault));
    }
    table.row_map.push(row.line)?;
    table.copied.push(row)?;
    Ok(table.cells.push(row, &hints.missing_markers)?)
}

/// Notes the first empty row within the table, and the first cell in which a stray quote may have enclosed rows.
fn note_oddities(table: &ParsedTable, row: &Record, [empty, long]: &mut [Option<Note>; 2]) {
    if let Some(line) = row.skipped_empty_row.filter(|&line| line > table.headings.first_line) {
        empty.get_or_insert(Note::EmptyRow { line });
    }
    let (delimiter, width) = (char::from(table.delimiter), table.headings.width.max(2));
    let encloses_rows = |cell: &str| cell.contains('\n') && cell.split(delimiter).count() >= width;
    if row.has_line_breaks && row.cells().any(encloses_rows) {
        long.get_or_insert(Note::LongCell { line: row.line });
    }
}

/// Decides how much to keep of each column. The roles are final only once every row is read, but those that the
/// first rows suggest are enough for this.
fn choose_retention(head: &[Record], headings: &Headings, options: &TableReader) -> Vec<Retention> {
    let mut retention = vec![Retention::Values; headings.of_column.len()];
    let is_filled = |column| head.iter().any(|row| !row.cell(column).is_empty());
    let Ok(roles) = ColumnRoles::assign(headings, options, headings.first_is_blank(), is_filled)
    else {
        return retention;
    };
    if options.schema.is_some() && headings.has_header {
        // The columns are matched by name, so later rows cannot change which ones are needed.
        retention.fill(Retention::Nothing);
        roles.features.iter().chain(&roles.weight).for_each(|&j| retention[j] = Retention::Values);
    }
    let in_schema = roles.features.iter().zip(options.schema_columns());
    let text_features = in_schema.filter(|(_, column)| column.values().is_some()).map(|(j, _)| j);
    let texts = text_features.chain(&roles.forced_text).chain(&roles.label).chain(&roles.group);
    texts.for_each(|&j| retention[j] = Retention::AllTexts);
    roles.ignored.iter().for_each(|&j| retention[j] = Retention::Nothing);
    retention
}
