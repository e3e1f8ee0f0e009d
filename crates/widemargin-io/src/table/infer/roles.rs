//! Decides which columns are the features, the label, the weight and the group.

use std::collections::HashSet;

use super::headings::{Headings, UNNAMED_PREFIX};
use crate::{Column, Note, Schema, TableFault, TableReader};

/// The columns of each role, by their positions in the file.
#[derive(Default)]
pub(crate) struct ColumnRoles {
    pub(crate) features: Vec<usize>,
    /// The columns that the caller wants read as text, whatever they look like.
    pub(crate) forced_text: Vec<usize>,
    pub(crate) label: Option<usize>,
    /// The same as `label`, unless the caller ignores the labels.
    pub(crate) kept_label: Option<usize>,
    pub(crate) weight: Option<usize>,
    pub(crate) group: Option<usize>,
    pub(crate) ignored: Vec<usize>,
    /// The columns to which the caller has given a role, so that they cannot be features.
    reserved: HashSet<usize>,
    pub(crate) notes: Vec<Note>,
}

impl ColumnRoles {
    /// `is_filled` tells whether any cell of a column is not empty. An empty column without a heading gets no role.
    pub(crate) fn assign(
        headings: &Headings,
        options: &TableReader,
        has_row_names: bool,
        is_filled: impl Fn(usize) -> bool,
    ) -> Result<Self, TableFault> {
        let mut roles = Self::named_by_caller(headings, options)?;
        let exists = |&j: &usize| headings.of_column[j].is_some() || is_filled(j);
        let columns = || (0..headings.of_column.len()).filter(exists);
        let mut free: Vec<usize> = columns().filter(|j| !roles.reserved.contains(j)).collect();
        if free.first() == Some(&0) && has_row_names {
            free.remove(0);
            // A short header shifts every heading, which is worth a note even if a schema picks the columns.
            let is_notable = options.schema.is_none() || headings.has_short_header;
            roles.notes.extend(is_notable.then_some(Note::RowNames));
        }

        let mut is_doubtful = false;
        match &options.schema {
            Some(schema) if headings.has_header => {
                roles.match_by_name(headings, schema, options)?
            }
            // A file with more columns than features may have them at the same positions as the training file.
            Some(schema)
                if had_no_header(schema)
                    && free.len() > schema.columns().len()
                    && roles.match_by_name(headings, schema, options).is_ok() =>
            {
                // It could also consist of just the features and a label.
                is_doubtful = schema.label().is_some_and(|name| headings.find(name).is_err())
                    && options.label.is_none()
                    && free.len() == roles.features.len() + 1
                    && !free.starts_with(&roles.features);
            }
            _ => roles.take_in_order(headings, free, options)?,
        }
        let is_by_position =
            options.numeric_columns.is_some() || options.schema.is_some() && !headings.has_header;
        if is_by_position && roles.features.len() < columns().count() {
            roles.notes.push(Note::ByPosition { columns: describe(&roles.features), is_doubtful });
        }
        roles.kept_label = roles.label.filter(|_| !options.ignores_labels);
        Ok(roles)
    }

    fn named_by_caller(headings: &Headings, options: &TableReader) -> Result<Self, TableFault> {
        let one = |name: &Option<String>| name.as_ref().map(|it| headings.find(it)).transpose();
        let all = |names: &[String]| Result::from_iter(names.iter().map(|it| headings.find(it)));
        let mut roles = Self {
            label: one(&options.label)?,
            weight: one(&options.weight)?,
            group: one(&options.group)?,
            forced_text: all(&options.text_columns)?,
            ignored: all(&options.ignored)?,
            ..Self::default()
        };
        // A column of ids may both be ignored and name the groups.
        roles.ignored.retain(|&column| Some(column) != roles.group);
        roles.reserved.extend(&roles.ignored);
        let mut named = [roles.label, roles.weight, roles.group].into_iter().flatten();
        let repeated = named.find(|&column| !roles.reserved.insert(column));
        repeated.map_or(Ok(roles), |column| Err(TableFault::TwoRoles(headings.excerpt(column))))
    }

    /// Finds the schema's columns by their names. Changes nothing if it fails.
    fn match_by_name(
        &mut self,
        headings: &Headings,
        schema: &Schema,
        options: &TableReader,
    ) -> Result<(), TableFault> {
        let features = schema.columns().iter().map(|column| headings.find(column.name()));
        let features: Vec<usize> = features.collect::<Result<_, _>>()?;
        if let Some(&column) = features.iter().find(|j| self.reserved.contains(j)) {
            return Err(TableFault::TwoRoles(headings.excerpt(column)));
        }
        if self.label.is_none() && !options.ignores_labels {
            self.label = Some(headings.find(schema.label().unwrap_or("label"))?);
        }
        self.features = features;
        Ok(())
    }

    /// Makes the `free` columns the features, except that the last one is the label if none was named.
    fn take_in_order(
        &mut self,
        headings: &Headings,
        mut free: Vec<usize>,
        options: &TableReader,
    ) -> Result<(), TableFault> {
        let schema_width = options.schema.as_ref().map(|schema| schema.columns().len());
        let expected = schema_width.or(options.numeric_columns);
        let has_label = !options.ignores_labels || expected.is_some_and(|width| free.len() > width);
        if self.label.is_none() && has_label {
            self.label = free.pop();
            self.notes.extend(self.label.map(|label| Note::LastIsLabel(headings.excerpt(label))));
        }
        match expected.filter(|&expected| expected != free.len()) {
            Some(expected) => return Err(TableFault::Width { found: free.len(), expected }),
            None if free.is_empty() => return Err(TableFault::NoFeatures),
            None => self.features = free,
        }
        // Later files are matched by name, so each name must be unique.
        let mut used = self.features.iter().chain(&self.label);
        used.try_for_each(|&j| headings.find(&headings.name(j)).map(drop))
    }
}

fn had_no_header(schema: &Schema) -> bool {
    let is_unnamed = |column: &Column| column.name().starts_with(UNNAMED_PREFIX);
    !schema.columns().is_empty() && schema.columns().iter().all(is_unnamed)
}

/// Describes positions for a message, counting from 1: `in columns 2 to 5, 7`.
fn describe(columns: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{} to {}", first + 1, last + 1),
        _ => (run[0] + 1).to_string(),
    };
    let runs: Vec<String> = columns.chunk_by(|a, b| a + 1 == *b).map(range).collect();
    format!("in column{} {}", if columns.len() > 1 { "s" } else { "" }, runs.join(", "))
}
