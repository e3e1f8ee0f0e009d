//! The rows and labels of a data file, whether it is a table or LIBSVM text.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Result, ensure};
use widemargin::io::{Dataset, Note, Reader, Table, TableReader};
use widemargin::{Family, Features, IndexBase, Label, Missing, Model, Schema, memory};

use super::class_names::ClassNames;
use super::source::Source;
use crate::args::{ColumnRoles, ReadFlags, TrainingFlags};
use crate::given::Given;
use crate::output::terminal;

pub enum Data {
    /// LIBSVM text, and the index base of the model, which may differ from the file's.
    Sparse(Dataset, IndexBase),
    Table(Box<Table>),
}

/// What a model needs of the rows that it is given. It is known before the model is trained.
pub struct ModelInput<'a> {
    schema: Option<&'a Schema>,
    features: usize,
    index_base: Option<IndexBase>,
    /// Under a precomputed kernel, how many training rows there may be values against.
    precomputed: Option<RangeInclusive<usize>>,
}

impl<'a> From<&'a Model> for ModelInput<'a> {
    fn from(model: &'a Model) -> Self {
        let is_precomputed = model.kernel().family() == Family::Precomputed;
        let least = model.support_rows().last().map_or(0, |row| row + 1);
        // LIBSVM's files, which have no loss, do not record the number of training rows.
        let most = model.loss().map_or(usize::MAX, |_| model.features());
        Self {
            schema: model.schema(),
            features: model.features(),
            index_base: model.index_base(),
            precomputed: is_precomputed.then_some(least..=most),
        }
    }
}

impl<'a> ModelInput<'a> {
    /// That of a model which is to be trained on `x`.
    pub fn of_training_rows(x: Features<'a>, is_precomputed: bool) -> Self {
        let (features, precomputed) = (x.columns(), is_precomputed.then_some(0..=x.columns()));
        Self { schema: x.schema(), features, index_base: x.index_base(), precomputed }
    }
}

impl Data {
    /// Under `--like`, the file must have the columns of that model.
    pub fn for_training(
        flags: &TrainingFlags,
        is_labelled: bool,
        is_precomputed: bool,
        like: Option<&Model>,
    ) -> Result<Self> {
        let (TrainingFlags { data: path, reading, roles, .. }, schema) =
            (flags, like.and_then(Model::schema));
        // If no labels are wanted, a file of bare numbers must be a table of one feature.
        let expects_table = !is_labelled || schema.is_some();
        let source =
            Source::open(path, is_labelled)?.detect_format(reading, roles, expects_table)?;
        if !source.is_table {
            let name = source.name.clone();
            ensure!(
                schema.is_none(),
                "{name} is LIBSVM text, and the model of --like was trained on a table"
            );
            if is_precomputed && reading.index_base != Some(IndexBase::Zero) {
                let data = source.read_sparse(Reader::new().serial_numbers())?;
                return Ok(Self::Sparse(in_serial_order(data, &name)?, IndexBase::One));
            }
            let inherited =
                like.and_then(Model::index_base).filter(|&base| base == IndexBase::Zero);
            let reader = Reader::new().given(reading.index_base.or(inherited), Reader::index_base);
            let data = source.read_sparse(reader)?;
            ensure!(!data.has_index_below_base(), "{name} has index 0, against --index-base 1");
            let base = data.index_base();
            return Ok(Self::Sparse(data, base));
        }
        let reader = (roles.text.iter().fold(TableReader::new(), TableReader::text))
            .given(schema, TableReader::columns_of)
            .given(roles.weight.as_ref(), TableReader::weight)
            .given(roles.group.as_ref(), TableReader::group);
        source.read_table(reader, reading).map(Self::Table)
    }

    /// Reads a file with the columns or the index base of the model's training file.
    pub fn for_model<'a>(
        model: impl Into<ModelInput<'a>>,
        path: &Path,
        reading: &ReadFlags,
        is_labelled: bool,
    ) -> Result<Self> {
        Self::for_model_keeping(model.into(), Source::open(path, is_labelled)?, reading, &[])
    }

    /// The same, with a copy of the cells in the `kept` columns.
    pub fn for_model_keeping(
        model: ModelInput<'_>,
        source: Source,
        reading: &ReadFlags,
        kept: &[String],
    ) -> Result<Self> {
        let expects_table = model.schema.is_some() || !kept.is_empty();
        let source = source.detect_format(reading, &ColumnRoles::default(), expects_table)?;
        if source.is_table {
            ensure!(
                model.schema.is_some() || reading.missing != Some(Missing::Mean),
                "the model has no means, since it was not trained on a table"
            );
            let reader = match model.schema {
                Some(schema) => TableReader::new().schema(schema),
                None => TableReader::new().numeric_columns(model.features),
            };
            return source
                .read_table(kept.iter().fold(reader, TableReader::copy), reading)
                .map(Self::Table);
        }
        ensure!(kept.is_empty(), "--keep is for CSV and TSV, and {} is LIBSVM text", source.name);
        let mut columns = model.schema.into_iter().flat_map(|schema| schema.columns());
        ensure!(
            columns.all(|column| column.values().is_none()),
            "{} is LIBSVM text, and the model needs a table, with its text columns",
            source.name
        );
        let known = reading.index_base.or(model.index_base);
        if known.is_none() {
            terminal::note(
                "the model was not trained on LIBSVM text, so index 1 is taken for its first feature (--index-base 0 says otherwise)",
            );
        }
        let (base, models_base) = (known.unwrap_or(IndexBase::One), model.index_base);
        Ok(Self::Sparse(read_sparse_for_model(model, source, base)?, models_base.unwrap_or(base)))
    }

    /// These rows, with a table's text values and means learnt from the rows `learnt_from` alone.
    pub fn select(&self, rows: &[usize], learnt_from: &[usize]) -> Result<Self> {
        Ok(match self {
            Self::Sparse(data, base) => Self::Sparse(data.select(rows), *base),
            Self::Table(table) => Self::Table(table.split(learnt_from, rows)?.1.into()),
        })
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

    /// Only a table as it was read can tell, and not a [selection](Self::select) from it.
    pub fn has_header(&self) -> bool {
        self.table().is_some_and(|table| !table.notes().contains(&Note::NoHeader))
    }

    pub fn targets(&self) -> Result<&[f64]> {
        match self {
            Self::Sparse(data, _) => Ok(data.labels()),
            Self::Table(table) => Ok(table.targets()?),
        }
    }

    /// Each row's label: an integer if all of them are, and otherwise its text.
    pub fn classes(&self) -> Result<Vec<Label>> {
        let numbers = match self {
            Self::Table(table) if table.has_text_labels() => return text_labels(table, |_| None),
            Self::Table(table) => table.class_labels()?,
            Self::Sparse(data, _) => data.class_labels()?,
        };
        Ok(memory::collect(numbers.into_iter().map(Label::Integer))?)
    }

    /// Each row's label, replaced by the `known` class that it is a spelling of, if there is one.
    pub fn labels_matching(&self, known: &[Label]) -> Result<Vec<Label>> {
        let names = ClassNames::new(known);
        let has_text = known.iter().any(|class| !matches!(class, Label::Integer(_)));
        if let Some(table) = self.table().filter(|table| has_text || table.has_text_labels()) {
            return text_labels(table, |text| names.find(text));
        }
        let mut labels = self.classes()?;
        for label in labels.iter_mut().filter(|_| has_text) {
            *label = names.find(&label.to_string()).unwrap_or_else(|| label.clone());
        }
        Ok(labels)
    }

    /// Fails unless this many bytes can be allocated for each row's results.
    pub fn require_memory(&self, per_row: usize) -> Result<()> {
        Ok(memory::probe(self.features().rows().saturating_mul(per_row))?)
    }

    /// A row's position in the file, counted from 0 and including the rows that were dropped.
    pub fn file_row(&self, row: usize) -> usize {
        self.table().map_or(row, |table| table.place(row))
    }

    pub fn file_rows(&self) -> usize {
        self.table().map_or(self.features().rows(), Table::file_rows)
    }
}

/// The rows of a precomputed kernel in the order of its columns. Without serial numbers, they are taken to be so already.
fn in_serial_order(data: Dataset, name: &str) -> Result<Dataset> {
    let serials = data.serial_numbers();
    let mut order = Vec::from_iter(0..serials.len());
    order.sort_by(|&a, &b| serials[a].total_cmp(&serials[b]));
    ensure!(
        serials.iter().all(|&it| it == 0.0)
            || order.iter().zip(1..).all(|(&row, it)| serials[row] == f64::from(it)),
        "{name}: under a precomputed kernel, index 0 holds the serial numbers from 1 to {}, each once (--index-base 0 says that it holds kernel values)",
        serials.len()
    );
    Ok(if order.is_sorted() { data } else { data.select(&order) })
}

/// Each row's label: the class that `find` gives for its text, or else that text.
fn text_labels(table: &Table, find: impl Fn(&str) -> Option<Label>) -> Result<Vec<Label>> {
    /// The bytes that an allocator adds to a short string.
    const OVERHEAD: usize = 32;
    let texts = table.label_texts();
    memory::probe(texts.clone().map(|text| size_of::<Label>() + OVERHEAD + text.len()).sum())?;
    Ok(texts.map(|text| find(text).unwrap_or_else(|| text.into())).collect())
}

/// Reads LIBSVM text whose first feature has the index `base`, and checks it against the model.
pub fn read_sparse_for_model<'a>(
    model: impl Into<ModelInput<'a>>,
    source: Source,
    base: IndexBase,
) -> Result<Dataset> {
    let precomputed = model.into().precomputed;
    let has_serials = precomputed.is_some() && base == IndexBase::One;
    let reader =
        if has_serials { Reader::new().serial_numbers() } else { Reader::new().index_base(base) };
    let name = source.name.clone();
    let data = source.read_sparse(reader)?;
    let columns = data.features().columns();
    let (needed, trained_on) = precomputed.unwrap_or(0..=usize::MAX).into_inner();
    ensure!(
        columns >= needed,
        "{name}: the model's kernel is precomputed, and needs values against at least {needed} training rows, but the file has {columns} (write the last value even if it is 0)"
    );
    if columns > trained_on {
        terminal::warn(&format!(
            "{name} has kernel values against {columns} rows, but training had {trained_on}; only the first {trained_on} are used"
        ));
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
