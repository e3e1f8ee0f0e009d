//! What each of a table's columns is for.

use std::collections::HashSet;

use crate::Schema;
use crate::table::infer::header::UNNAMED;
use crate::table::infer::headings::Outline;
use crate::table::parse::cell_store::Keep;
use crate::table::{Note, TableFault, TableReader};

/// Columns, by their positions in the file.
pub(crate) struct Roles {
    pub(crate) features: Vec<usize>,
    /// The features that are text whatever they look like.
    pub(crate) texts: Vec<usize>,
    pub(crate) label: Option<usize>,
    pub(crate) weight: Option<usize>,
    pub(crate) group: Option<usize>,
    ignored: Vec<usize>,
    pub(crate) notes: Vec<Note>,
}

/// What a table's cells show of its columns without a heading.
pub(crate) struct Unnamed<'a> {
    pub(crate) is_filled: &'a dyn Fn(usize) -> bool,
    pub(crate) has_row_names: bool,
}

impl Roles {
    pub(crate) fn new(
        outline: &Outline,
        unnamed: &Unnamed<'_>,
        asked: &TableReader,
    ) -> Result<Self, TableFault> {
        let one =
            |name: &Option<String>| name.as_deref().map(|name| outline.find(name)).transpose();
        let all = |names: &[String]| {
            names.iter().map(|name| outline.find(name)).collect::<Result<Vec<_>, _>>()
        };
        let (label, weight, group) = (one(&asked.label)?, one(&asked.weight)?, one(&asked.group)?);
        let (texts, mut ignored) = (all(&asked.texts)?, all(&asked.ignored)?);
        // A column of ids may well be ignored and name the groups.
        ignored.retain(|&column| Some(column) != group);
        let mut taken: HashSet<usize> = ignored.iter().copied().collect();
        for column in [label, weight, group].into_iter().flatten() {
            if !taken.insert(column) {
                return Err(TableFault::TwoRoles(outline.shown(column)));
            }
        }
        let mut roles =
            Self { features: Vec::new(), texts, label, weight, group, ignored, notes: Vec::new() };

        let is_column = |&j: &usize| outline.headings[j].is_some() || (unnamed.is_filled)(j);
        let columns = || (0..outline.headings.len()).filter(is_column);
        let mut spare: Vec<usize> = columns().filter(|j| !taken.contains(j)).collect();
        if spare.first() == Some(&0) && unnamed.has_row_names {
            spare.remove(0);
            // Under a short header every heading moves, which matters in a later file too.
            let is_news = asked.schema.is_none() || outline.has_short_header;
            roles.notes.extend(is_news.then_some(Note::RowNames));
        }

        let mut is_doubtful = false;
        match &asked.schema {
            Some(schema) if outline.has_header => {
                roles.match_names(outline, schema, asked, &taken)?
            }
            // A file that has more than the features may be laid out as the training file was.
            Some(schema)
                if had_no_header(schema)
                    && spare.len() > schema.columns().len()
                    && roles.match_names(outline, schema, asked, &taken).is_ok() =>
            {
                let lacks_label = schema.label().is_some_and(|name| outline.find(name).is_err());
                is_doubtful = lacks_label
                    && label.is_none()
                    && spare.len() == roles.features.len() + 1
                    && !spare.starts_with(&roles.features);
            }
            _ => roles.take_in_order(outline, spare, asked)?,
        }
        let is_by_position = asked.width.is_some() || asked.schema.is_some() && !outline.has_header;
        if is_by_position && roles.features.len() < columns().count() {
            roles.notes.push(Note::ByPosition { columns: ranges(&roles.features), is_doubtful });
        }
        Ok(roles)
    }

    /// Changes nothing if it fails.
    fn match_names(
        &mut self,
        outline: &Outline,
        schema: &Schema,
        asked: &TableReader,
        taken: &HashSet<usize>,
    ) -> Result<(), TableFault> {
        let names = schema.columns().iter().map(|column| outline.find(column.name()));
        let features: Vec<usize> = names.collect::<Result<_, _>>()?;
        if let Some(&needed) = features.iter().find(|j| taken.contains(j)) {
            return Err(TableFault::TwoRoles(outline.shown(needed)));
        }
        if self.label.is_none() && !asked.ignores_labels {
            self.label = Some(outline.find(schema.label().unwrap_or("label"))?);
        }
        self.features = features;
        Ok(())
    }

    fn take_in_order(
        &mut self,
        outline: &Outline,
        mut spare: Vec<usize>,
        asked: &TableReader,
    ) -> Result<(), TableFault> {
        let expected = asked.schema.as_ref().map(|schema| schema.columns().len()).or(asked.width);
        let has_label = !asked.ignores_labels || expected.is_some_and(|width| spare.len() > width);
        if self.label.is_none() && has_label {
            self.label = spare.pop();
            self.notes.extend(self.label.map(|label| Note::LastIsLabel(outline.shown(label))));
        }
        match expected.filter(|&expected| expected != spare.len()) {
            Some(expected) => return Err(TableFault::Width { found: spare.len(), expected }),
            None if spare.is_empty() => return Err(TableFault::NoFeatures),
            None => self.features = spare,
        }
        let mut used = self.features.iter().chain(&self.label);
        used.try_for_each(|&j| outline.find(&outline.heading(j)).map(drop))
    }

    /// What is needed of each column.
    pub(crate) fn needs(&self, outline: &Outline, schema: Option<&Schema>) -> Vec<Keep> {
        let is_by_name = schema.is_some() && outline.has_header;
        let mut needs =
            vec![if is_by_name { Keep::Nothing } else { Keep::Values }; outline.headings.len()];
        self.features.iter().chain(&self.weight).for_each(|&j| needs[j] = Keep::Values);
        let learnt = self.features.iter().zip(schema.map_or(&[][..], Schema::columns));
        let learnt = learnt.filter(|(_, column)| column.values().is_some()).map(|(j, _)| j);
        let texts = self.texts.iter().chain(&self.label).chain(&self.group).chain(learnt);
        texts.for_each(|&j| needs[j] = Keep::Texts);
        self.ignored.iter().for_each(|&j| needs[j] = Keep::Nothing);
        needs
    }
}

fn had_no_header(schema: &Schema) -> bool {
    let columns = schema.columns();
    !columns.is_empty() && columns.iter().all(|column| column.name().starts_with(UNNAMED))
}

/// Such as `columns 2 to 5, 7`, counted from 1.
fn ranges(columns: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{} to {}", first + 1, last + 1),
        _ => (run[0] + 1).to_string(),
    };
    let runs: Vec<String> = columns.chunk_by(|a, b| a + 1 == *b).map(range).collect();
    format!("in column{} {}", if columns.len() > 1 { "s" } else { "" }, runs.join(", "))
}
