//! A data file of either format, as the commands need it.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use widemargin::io::{Dataset, DecimalMark, Format, Reader, Table, TableReader};
use widemargin::{Family, Features, IndexBase, Label, Missing, Model};

use crate::args::{DecimalName, InputName, Layout, MissingName, Roles};
use crate::trainer::Given;
use crate::{files, terminal};

pub enum Data {
    Sparse(Dataset),
    Table(Table),
}

/// A file whose format is known.
pub struct Source {
    pub text: Box<dyn Read>,
    pub name: String,
    pub is_table: bool,
}

impl Source {
    /// `expects_table` settles a file that could be either.
    pub fn open(path: &Path, layout: &Layout, roles: &Roles, expects_table: bool) -> Result<Self> {
        let (file, name) = files::open(path)?;
        let (format, text) = Format::detect(file, &name)?;
        let flag = table_flag(layout, roles);
        let is_table = match (layout.input, format) {
            (Some(input), _) => input == InputName::Csv,
            (_, Some(format)) => format == Format::Table,
            _ => expects_table || flag.is_some(),
        };
        match flag.filter(|_| !is_table) {
            Some(flag) => bail!(
                "{flag} is for CSV and TSV, and {name} is LIBSVM text (--input csv says otherwise)"
            ),
            None => Ok(Self { text: Box::new(text), name, is_table }),
        }
    }

    pub fn libsvm(path: &Path) -> Result<Self> {
        files::open(path).map(|(text, name)| Self { text, name, is_table: false })
    }

    fn table(self, reader: TableReader, layout: &Layout, is_labelled: bool) -> Result<Data> {
        let missing = layout.missing.map(|missing| match missing {
            MissingName::Refuse => Missing::Refuse,
            MissingName::Drop => Missing::Drop,
            MissingName::Mean => Missing::Mean,
        });
        let mark = layout.decimal.map(|mark| match mark {
            DecimalName::Point => DecimalMark::Point,
            DecimalName::Comma => DecimalMark::Comma,
        });
        let reader = if is_labelled { reader } else { reader.ignore_labels() };
        let reader = (layout.ignore.iter().fold(reader, TableReader::ignore))
            .given(layout.label.as_ref(), TableReader::label)
            .given(missing, TableReader::missing)
            .given(layout.delimiter, TableReader::delimiter)
            .given(mark, TableReader::decimal_mark)
            .given(layout.header, TableReader::header)
            .given(layout.skip_lines, TableReader::skip_lines);
        let table = reader.read(self.text, &self.name)?;
        table.notes().iter().for_each(terminal::tell);
        Ok(Data::Table(table))
    }

    pub fn sparse(self, reader: Reader, is_labelled: bool) -> Result<Dataset> {
        Ok(if is_labelled { reader } else { reader.ignore_labels() }.read(self.text, &self.name)?)
    }
}

/// The first flag that only a table has a use for.
fn table_flag(layout: &Layout, roles: &Roles) -> Option<&'static str> {
    let flags = [
        ("--label", layout.label.is_some()),
        ("--ignore", !layout.ignore.is_empty()),
        ("--missing", layout.missing.is_some()),
        ("--delimiter", layout.delimiter.is_some()),
        ("--decimal", layout.decimal.is_some()),
        ("--header", layout.header.is_some()),
        ("--skip-lines", layout.skip_lines.is_some()),
        ("--text", !roles.text.is_empty()),
        ("--weight", roles.weight.is_some()),
        ("--group", roles.group.is_some()),
    ];
    flags.into_iter().find(|&(_, is_given)| is_given).map(|(flag, _)| flag)
}

impl Data {
    pub fn to_train(
        path: &Path,
        layout: &Layout,
        roles: &Roles,
        is_labelled: bool,
    ) -> Result<Self> {
        let source = Source::open(path, layout, roles, false)?;
        if !source.is_table {
            return Ok(Self::Sparse(source.sparse(Reader::new(), is_labelled)?));
        }
        let reader = (roles.text.iter().fold(TableReader::new(), TableReader::text))
            .given(roles.weight.as_ref(), TableReader::weight)
            .given(roles.group.as_ref(), TableReader::group);
        source.table(reader, layout, is_labelled)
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
            (Some(schema), true) => {
                source.table(TableReader::new().schema(schema), layout, is_labelled)
            }
            (None, true) => {
                ensure!(
                    layout.missing != Some(MissingName::Mean),
                    "the model has no means, since it was not trained on a table"
                );
                source.table(
                    TableReader::new().numeric_columns(model.features()),
                    layout,
                    is_labelled,
                )
            }
            (Some(schema), false)
                if schema.columns().iter().any(|column| column.values().is_some()) =>
            {
                bail!(
                    "{} is LIBSVM text, and the model needs a table, with its text columns",
                    source.name
                )
            }
            (_, false) => Ok(Self::Sparse(sparse_for(model, source, is_labelled)?)),
        }
    }

    pub fn features(&self) -> Features<'_> {
        match self {
            Self::Sparse(data) => data.features(),
            Self::Table(table) => table.features(),
        }
    }

    pub fn table(&self) -> Option<&Table> {
        if let Self::Table(table) = self { Some(table) } else { None }
    }

    pub fn targets(&self) -> Result<&[f64]> {
        match self {
            Self::Sparse(data) => Ok(data.labels()),
            Self::Table(table) => Ok(table.targets()?),
        }
    }

    /// Whole numbers if all of them are, and otherwise text as typed.
    pub fn classes(&self) -> Result<Vec<Label>> {
        let numbers = match self {
            Self::Table(table) if table.has_text_labels() => {
                return Ok(table.labels().iter().map(Label::from).collect());
            }
            Self::Table(table) => table.class_labels()?,
            Self::Sparse(data) => data.class_labels()?,
        };
        Ok(numbers.into_iter().map(Label::Integer).collect())
    }

    /// The labels, each as the known class that it names, if there is one.
    pub fn classes_among(&self, known: &[Label]) -> Result<Vec<Label>> {
        let has_text = known.iter().any(|class| !matches!(class, Label::Integer(_)));
        let (names, own) = (ClassNames::new(known), self.table().filter(|_| has_text));
        let labels = own.map_or_else(
            || self.classes(),
            |table| Ok(table.labels().iter().map(Label::from).collect()),
        )?;
        Ok(labels
            .into_iter()
            .map(|label| names.find(&label.to_string()).unwrap_or(label))
            .collect())
    }

    /// A row's place in the file, from 0, counting the rows that were dropped.
    pub fn place(&self, row: usize) -> usize {
        self.table().map_or(row, |table| table.kept_rows()[row])
    }

    pub fn file_rows(&self) -> usize {
        self.table().map_or(self.features().rows(), Table::file_rows)
    }
}

/// Finds a class by what a user would type for it.
pub struct ClassNames<'a>(BTreeMap<String, &'a Label>);

impl<'a> ClassNames<'a> {
    pub fn new(classes: impl IntoIterator<Item = &'a Label>) -> Self {
        Self(classes.into_iter().map(|class| (class.to_string(), class)).collect())
    }

    pub fn find(&self, text: &str) -> Option<Label> {
        let as_number = || {
            self.0
                .get(&(text.parse::<f64>().ok()? + 0.0).to_string())
                .filter(|class| matches!(class, Label::Integer(_)))
        };
        self.0.get(text).or_else(as_number).map(|&class| class.clone())
    }
}

/// Reads LIBSVM text with the numbering of the model's training file.
pub fn sparse_for(model: &Model, source: Source, is_labelled: bool) -> Result<Dataset> {
    let base = model.index_base().unwrap_or(IndexBase::One);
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
