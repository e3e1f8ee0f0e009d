//! A data file of either format, as the commands need it.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use widemargin::io::{Dataset, Reader, Table, TableReader};
use widemargin::{Family, Features, IndexBase, Label, Model, memory};

use super::class_names::ClassNames;
use super::source::Source;
use crate::args::{Layout, MissingName, Roles};
use crate::estimator::trainer::Given;
use crate::output::terminal;

pub enum Data {
    /// With the numbering that the model knows the columns by, which need not be the file's.
    Sparse(Dataset, IndexBase),
    Table(Box<Table>),
}

impl Data {
    pub fn to_train(
        path: &Path,
        layout: &Layout,
        roles: &Roles,
        is_labelled: bool,
    ) -> Result<Self> {
        // Bare numbers cannot be labels if none are wanted.
        let source = Source::open(path, layout, roles, !is_labelled)?;
        if !source.is_table {
            let name = source.name.clone();
            let reader = layout.index_base.into_iter().fold(Reader::new(), Reader::index_base);
            let data = source.sparse(reader, is_labelled)?;
            ensure!(!data.has_index_below_base(), "{name} has index 0, against --index-base 1");
            let base = data.index_base();
            return Ok(Self::Sparse(data, base));
        }
        let reader = (roles.text.iter().fold(TableReader::new(), TableReader::text))
            .given(roles.weight.as_ref(), TableReader::weight)
            .given(roles.group.as_ref(), TableReader::group);
        source.table(reader, layout, is_labelled).map(Self::Table)
    }

    /// Reads as the model's training file was read.
    pub fn for_model(
        model: &Model,
        path: &Path,
        layout: &Layout,
        is_labelled: bool,
    ) -> Result<Self> {
        let source = Source::open(path, layout, &Roles::default(), model.schema().is_some())?;
        match (model.schema(), source.is_table) {
            (Some(schema), true) => source
                .table(TableReader::new().schema(schema), layout, is_labelled)
                .map(Self::Table),
            (None, true) => {
                ensure!(
                    layout.missing != Some(MissingName::Mean),
                    "the model has no means, since it was not trained on a table"
                );
                let reader = TableReader::new().numeric_columns(model.features());
                source.table(reader, layout, is_labelled).map(Self::Table)
            }
            (Some(schema), false)
                if schema.columns().iter().any(|column| column.values().is_some()) =>
            {
                bail!(
                    "{} is LIBSVM text, and the model needs a table, with its text columns",
                    source.name
                )
            }
            (_, false) => {
                let known = layout.index_base.or(model.index_base());
                if known.is_none() {
                    terminal::note(
                        "the model was not trained on LIBSVM text, so index 1 is taken for its first feature (--index-base 0 says otherwise)",
                    );
                }
                let base = known.unwrap_or(IndexBase::One);
                let data = sparse_from(base, model, source, is_labelled)?;
                Ok(Self::Sparse(data, model.index_base().unwrap_or(base)))
            }
        }
    }

    pub fn features(&self) -> Features<'_> {
        match self {
            Self::Sparse(data, base) => data.features().indexed_from(*base),
            Self::Table(table) => table.features(),
        }
    }

    pub fn table(&self) -> Option<&Table> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    pub fn targets(&self) -> Result<&[f64]> {
        match self {
            Self::Sparse(data, _) => Ok(data.labels()),
            Self::Table(table) => Ok(table.targets()?),
        }
    }

    /// Whole numbers if all of them are, and otherwise text as typed.
    pub fn classes(&self) -> Result<Vec<Label>> {
        let numbers = match self {
            Self::Table(table) if table.has_text_labels() => {
                return text_labels(table, |_| None);
            }
            Self::Table(table) => table.class_labels()?,
            Self::Sparse(data, _) => data.class_labels()?,
        };
        Ok(memory::collect(numbers.into_iter().map(Label::Integer))?)
    }

    /// The labels, each as the known class that it names, if there is one.
    pub fn classes_among(&self, known: &[Label]) -> Result<Vec<Label>> {
        let (names, has_text) =
            (ClassNames::new(known), known.iter().any(|class| !matches!(class, Label::Integer(_))));
        if let Some(table) = self.table().filter(|table| has_text || table.has_text_labels()) {
            return text_labels(table, |text| names.find(text));
        }
        let mut labels = self.classes()?;
        for label in labels.iter_mut().filter(|_| has_text) {
            *label = names.find(&label.to_string()).unwrap_or_else(|| label.clone());
        }
        Ok(labels)
    }

    /// Checks that there is room for so many bytes of results for each row.
    pub fn require_room(&self, per_row: usize) -> Result<()> {
        Ok(memory::probe(self.features().rows().saturating_mul(per_row))?)
    }

    /// A row's place in the file, from 0, counting the rows that were dropped.
    pub fn place(&self, row: usize) -> usize {
        self.table().map_or(row, |table| table.place(row))
    }

    pub fn file_rows(&self) -> usize {
        self.table().map_or(self.features().rows(), Table::file_rows)
    }
}

/// Each row's label: the class that `find` gives for its text, or else that text.
fn text_labels(table: &Table, find: impl Fn(&str) -> Option<Label>) -> Result<Vec<Label>> {
    /// What an allocator adds to a short text.
    const OVERHEAD: usize = 32;
    let texts = table.label_texts();
    memory::probe(texts.clone().map(|text| size_of::<Label>() + OVERHEAD + text.len()).sum())?;
    Ok(texts.map(|text| find(text).unwrap_or_else(|| text.into())).collect())
}

/// Reads LIBSVM text with the numbering of the model's training file.
pub fn sparse_for(model: &Model, source: Source, is_labelled: bool) -> Result<Dataset> {
    sparse_from(model.index_base().unwrap_or(IndexBase::One), model, source, is_labelled)
}

fn sparse_from(
    base: IndexBase,
    model: &Model,
    source: Source,
    is_labelled: bool,
) -> Result<Dataset> {
    let is_precomputed = model.kernel().family() == Family::Precomputed;
    let has_serials = is_precomputed && base == IndexBase::One;
    let name = source.name.clone();
    let data = source.sparse(
        if has_serials { Reader::new().serial_numbers() } else { Reader::new().index_base(base) },
        is_labelled,
    )?;
    let (columns, needed) =
        (data.features().columns(), model.support_rows().last().map_or(0, |row| row + 1));
    if is_precomputed && columns < needed {
        bail!(
            "{name}: the model's kernel is precomputed, and needs values against {needed} training rows, but the file has {columns}"
        );
    }
    if data.has_index_below_base() {
        terminal::warn(
            "the data has index 0, but the model counts from 1; it is taken as a feature that training never saw",
        );
    }
    if data.features().iter().all(|row| row.stored() == 0) {
        terminal::warn(
            "no row has a feature: a bare number is a label, and features are `index:value`",
        );
    }
    Ok(data)
}
