//! A data file that is open, and the flags that say how to read it.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use widemargin::Missing;
use widemargin::io::{Dataset, DecimalMark, Format, Reader, Table, TableReader};

use crate::args::{DecimalName, InputName, Layout, MissingName, Roles};
use crate::estimator::trainer::Given;
use crate::output::files;
use crate::output::terminal;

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
            _ => expects_table && layout.index_base.is_none() || flag.is_some(),
        };
        ensure!(
            !is_table || layout.index_base.is_none(),
            "--index-base is for LIBSVM text, and {name} is a table (--input libsvm says otherwise)"
        );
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

    pub(super) fn table(
        self,
        reader: TableReader,
        layout: &Layout,
        is_labelled: bool,
    ) -> Result<Box<Table>> {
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
            .given(layout.missing_markers.as_ref(), TableReader::missing_markers)
            .given(layout.encoding.as_ref(), TableReader::encoding)
            .given(layout.delimiter, TableReader::delimiter)
            .given(mark, TableReader::decimal_mark)
            .given(layout.header, TableReader::header)
            .given(layout.skip_lines, TableReader::skip_lines);
        let table = reader.read(self.text, &self.name)?;
        table.notes().iter().for_each(terminal::tell);
        Ok(Box::new(table))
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
        ("--missing-markers", layout.missing_markers.is_some()),
        ("--encoding", layout.encoding.is_some()),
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
