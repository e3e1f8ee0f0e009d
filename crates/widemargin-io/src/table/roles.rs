//! What each of a table's columns is for.

use std::collections::{HashMap, HashSet};

use super::cell::is_missing;
use super::fault::shown;
use super::header::folded;
use super::sheet::{Sheet, UNNAMED};
use super::{Note, TableFault, TableReader};
use crate::{Error, Schema};

/// Columns, by their positions in the file.
pub(super) struct Roles {
    pub(super) features: Vec<usize>,
    /// The features that are text whatever they look like.
    pub(super) texts: Vec<usize>,
    pub(super) label: Option<usize>,
    pub(super) weight: Option<usize>,
    pub(super) group: Option<usize>,
}

impl Roles {
    pub(super) fn new(
        sheet: &Sheet<'_>,
        asked: &TableReader,
        notes: &mut Vec<Note>,
    ) -> Result<Self, Error> {
        let finder = Finder::new(sheet);
        let one = |name: &Option<String>| name.as_deref().map(|name| finder.find(name)).transpose();
        let all = |names: &[String]| {
            names.iter().map(|name| finder.find(name)).collect::<Result<Vec<_>, _>>()
        };
        let (label, weight, group) = (one(&asked.label)?, one(&asked.weight)?, one(&asked.group)?);
        let mut roles =
            Self { features: Vec::new(), texts: all(&asked.texts)?, label, weight, group };

        let mut taken: HashSet<usize> = all(&asked.ignored)?.into_iter().collect();
        // A column of ids may well be ignored and name the groups.
        group.inspect(|group| _ = taken.remove(group));
        for column in [label, weight, group].into_iter().flatten() {
            if !taken.insert(column) {
                return Err(sheet.refuse(TableFault::TwoRoles(sheet.shown(column))));
            }
        }
        let mut spare: Vec<usize> =
            (0..sheet.headings.len()).filter(|j| !taken.contains(j)).collect();
        spare.retain(|&j| sheet.headings[j].is_some() || !sheet.cells(j).all(str::is_empty));
        if spare.first() == Some(&0) && has_row_names(sheet) {
            spare.remove(0);
            notes.extend(asked.schema.is_none().then_some(Note::RowNames));
        }

        match &asked.schema {
            Some(schema) if sheet.has_header || has_numbered_columns(schema, spare.len()) => {
                let names = schema.columns().iter().map(|column| finder.find(column.name()));
                roles.features = names.collect::<Result<_, _>>()?;
                if let Some(&needed) = roles.features.iter().find(|j| taken.contains(j)) {
                    return Err(sheet.refuse(TableFault::TwoRoles(sheet.shown(needed))));
                }
                if roles.label.is_none() && !asked.ignores_labels {
                    roles.label = Some(finder.find(schema.label().unwrap_or("label"))?);
                }
            }
            schema => {
                let expected = schema.as_ref().map(|schema| schema.columns().len()).or(asked.width);
                let has_label =
                    !asked.ignores_labels || expected.is_some_and(|width| spare.len() > width);
                if roles.label.is_none() && has_label {
                    roles.label = spare.pop();
                    notes.extend(roles.label.map(|label| Note::LastIsLabel(sheet.shown(label))));
                }
                match expected.filter(|&expected| expected != spare.len()) {
                    Some(expected) => {
                        return Err(
                            sheet.refuse(TableFault::Width { found: spare.len(), expected })
                        );
                    }
                    None if spare.is_empty() => return Err(sheet.refuse(TableFault::NoFeatures)),
                    None => roles.features = spare,
                }
                let used = roles.features.iter().chain(&roles.label);
                used.map(|&j| sheet.heading(j))
                    .try_for_each(|name| finder.find(&name).map(drop))?;
            }
        }
        Ok(roles)
    }
}

/// Whether a file without a header is laid out as the schema's was, and has more than its features.
fn has_numbered_columns(schema: &Schema, spare: usize) -> bool {
    spare > schema.columns().len()
        && schema.columns().iter().all(|column| column.name().starts_with(UNNAMED))
}

fn has_row_names(sheet: &Sheet<'_>) -> bool {
    let mut seen = HashSet::new();
    let is_name = |cell: &str| !is_missing(cell) && !cell.contains(['.', ',']);
    sheet.has_header
        && sheet.headings[0].is_none()
        && sheet.cells(0).all(|cell| is_name(cell) && seen.insert(cell))
}

/// Looks up a column by its heading, in any letter case if none matches exactly, or else by its number.
struct Finder<'a> {
    sheet: &'a Sheet<'a>,
    by_folded: HashMap<String, Vec<usize>>,
}

impl<'a> Finder<'a> {
    fn new(sheet: &'a Sheet<'a>) -> Self {
        let mut by_folded: HashMap<_, Vec<_>> = HashMap::new();
        (0..sheet.headings.len())
            .for_each(|j| by_folded.entry(folded(&sheet.heading(j))).or_default().push(j));
        Self { sheet, by_folded }
    }

    fn find(&self, name: &str) -> Result<usize, Error> {
        const LISTED: usize = 12;
        let sheet = self.sheet;
        let alike = self.by_folded.get(&folded(name)).map_or(&[][..], Vec::as_slice);
        let exact: Vec<usize> =
            alike.iter().copied().filter(|&j| sheet.heading(j) == name).collect();
        let numbered: Option<usize> =
            name.trim().parse().ok().filter(|number| (1..=sheet.headings.len()).contains(number));
        match if exact.is_empty() { alike } else { &exact } {
            &[column] => Ok(column),
            [] => numbered.map(|number| number - 1).ok_or_else(|| {
                let count = sheet.headings.len();
                let listed: Vec<_> =
                    (0..count.min(LISTED)).map(|j| format!("`{}`", sheet.shown(j))).collect();
                let found = listed.join(", ") + if count > LISTED { ", ..." } else { "" };
                sheet.refuse(TableFault::NoColumn { name: shown(name), found })
            }),
            _ => Err(sheet.refuse(TableFault::RepeatedHeading(shown(name)))),
        }
    }
}
