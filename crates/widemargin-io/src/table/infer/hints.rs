//! What the caller's options and schema tell us about a file before it is read.

use std::collections::HashSet;

use encoding_rs::Encoding;
use widemargin_core::defaults::MISSING_MARKERS;

use crate::error::excerpt;
use crate::table::cell::is_number;
use crate::table::split::Record;
use crate::{Column, Schema, TableFault, TableReader};

pub(crate) struct Hints<'a> {
    pub(crate) options: &'a TableReader,
    pub(crate) missing_markers: Vec<&'a str>,
    pub(crate) legacy_encoding: Option<&'static Encoding>,
    /// The schema's headings, normalized.
    schema_headings: Vec<String>,
    /// The caller's and the schema's headings that are not numbers. A number from the caller is a position.
    word_headings: HashSet<String>,
    /// The values of the schema's text columns.
    pub(super) text_values: HashSet<&'a str>,
}

impl<'a> Hints<'a> {
    pub(crate) fn new(options: &'a TableReader) -> Result<Self, TableFault> {
        let (schema, columns) = (options.schema.as_ref(), options.schema_columns());
        let markers = options.missing_markers.as_deref().or_else(|| schema?.missing_markers());
        let missing_markers: Vec<&str> =
            markers.map_or(MISSING_MARKERS.into(), |it| it.iter().map(String::as_str).collect());
        if let Some(marker) = missing_markers.iter().find(|marker| is_number(marker)) {
            return Err(TableFault::NumericMarker(excerpt(marker)));
        }
        let lookup = |name: &str| Encoding::for_label_no_replacement(name.as_bytes());
        let legacy_encoding = match &options.encoding {
            Some(name) => Some(lookup(name).ok_or(TableFault::UnknownEncoding(excerpt(name)))?),
            None => schema.and_then(Schema::encoding).and_then(lookup),
        };

        let schema_headings = Vec::from_iter(columns.iter().map(Column::name).map(normalize));
        let named = [&options.label, &options.weight, &options.group].into_iter().flatten();
        let named =
            named.chain(&options.ignored).chain(&options.copied).map(|name| normalize(name));
        let word_headings = named.chain(schema_headings.iter().cloned());
        let text_values = columns.iter().flat_map(Column::values).flatten();
        Ok(Self {
            options,
            missing_markers,
            legacy_encoding,
            word_headings: word_headings.filter(|name| !is_number(name)).collect(),
            schema_headings,
            text_values: text_values.map(String::as_str).collect(),
        })
    }

    pub(super) fn has_all_schema_headings(&self, row: &Record) -> bool {
        (1..=row.len()).contains(&self.schema_headings.len())
            && has_all(row, self.schema_headings.iter())
    }

    /// The schema's headings that are numbers, such as pandas gives to the columns of an array.
    pub(super) fn numeric_headings(&self) -> impl Iterator<Item = &String> {
        self.schema_headings.iter().filter(|heading| is_number(heading))
    }

    /// Whether a row has a known heading that is a word, or has all the numeric ones. Data can match a few numbers
    /// by chance, so there must be more than `by_chance` of them.
    pub(super) fn has_known_headings(&self, row: &Record, by_chance: usize) -> bool {
        let is_known = |cell| self.word_headings.contains(&normalize(cell));
        !self.word_headings.is_empty() && row.cells().any(is_known)
            || self.numeric_headings().count() > by_chance && has_all(row, self.numeric_headings())
    }
}

fn has_all<'a>(row: &Record, mut headings: impl Iterator<Item = &'a String>) -> bool {
    let cells: HashSet<String> = row.cells().map(normalize).collect();
    headings.all(|heading| cells.contains(heading))
}

/// The form in which headings are compared: in lower case, without NumPy's leading `# ` or Weka's single quotes.
pub(super) fn normalize(heading: &str) -> String {
    let heading = heading.trim();
    heading.strip_prefix("# ").unwrap_or(heading).trim().trim_matches('\'').to_lowercase()
}
