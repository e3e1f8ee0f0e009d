//! Opens a data file, decides its format, and passes the flags on to that format's reader.

use std::fs::File;
use std::io::{Read, stdin};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use widemargin::io::{Dataset, Format, Reader, Table, TableReader};

use crate::args::{ColumnRoles, ReadFlags};
use crate::given::Given;
use crate::output::advice;

pub struct Source {
    pub text: Box<dyn Read>,
    /// What messages call the file.
    pub name: String,
    pub is_table: bool,
    is_labelled: bool,
}

impl Source {
    /// Opens a file, or standard input for `-`, and takes it to be LIBSVM text.
    pub fn open(path: &Path, is_labelled: bool) -> Result<Self> {
        let (text, name): (Box<dyn Read>, _) = if path == Path::new("-") {
            (Box::new(stdin().lock()), "standard input".to_owned())
        } else {
            let name = path.display().to_string();
            (Box::new(File::open(path).with_context(|| name.clone())?), name)
        };
        Ok(Self { text, name, is_table: false, is_labelled })
    }

    /// Finds out whether it is a table. `expects_table` decides a file that could be read as either.
    pub fn detect_format(
        self,
        reading: &ReadFlags,
        roles: &ColumnRoles,
        expects_table: bool,
    ) -> Result<Self> {
        let Self { text, name, is_labelled, .. } = self;
        let (detected, text) = Format::detect(text, &name)?;
        let flag = table_flag(reading, roles);
        let is_table = match reading.input.or(detected) {
            Some(format) => format == Format::Table,
            None => expects_table && reading.index_base.is_none() || flag.is_some(),
        };
        ensure!(
            !is_table || reading.index_base.is_none(),
            "--index-base is for LIBSVM text, and {name} is a table (--input libsvm says otherwise)"
        );
        if let Some(flag) = flag.filter(|_| !is_table) {
            bail!(
                "{flag} is for CSV and TSV, and {name} is LIBSVM text (--input csv says otherwise)"
            );
        }
        Ok(Self { text: Box::new(text), name, is_table, is_labelled })
    }

    pub(super) fn read_table(self, reader: TableReader, reading: &ReadFlags) -> Result<Box<Table>> {
        let reader = if self.is_labelled { reader } else { reader.ignore_labels() };
        let reader = (reading.ignore.iter().fold(reader, TableReader::ignore))
            .given(reading.label.as_ref(), TableReader::label)
            .given(reading.missing, TableReader::missing)
            .given(reading.missing_markers.as_ref(), TableReader::missing_markers)
            .given(reading.encoding.as_ref(), TableReader::encoding)
            .given(reading.delimiter, TableReader::delimiter)
            .given(reading.decimal, TableReader::decimal_mark)
            .given(reading.header, TableReader::header)
            .given(reading.skip_lines, TableReader::skip_lines);
        let table = reader.read(self.text, &self.name)?;
        table.notes().iter().for_each(advice::print_note);
        Ok(Box::new(table))
    }

    pub fn read_sparse(self, reader: Reader) -> Result<Dataset> {
        let reader = if self.is_labelled { reader } else { reader.ignore_labels() };
        Ok(reader.read(self.text, &self.name)?)
    }
}

/// The first of the given flags that applies only to a table.
fn table_flag(reading: &ReadFlags, roles: &ColumnRoles) -> Option<&'static str> {
    let flags = [
        ("--label", reading.label.is_some()),
        ("--ignore", !reading.ignore.is_empty()),
        ("--missing", reading.missing.is_some()),
        ("--missing-markers", reading.missing_markers.is_some()),
        ("--encoding", reading.encoding.is_some()),
        ("--delimiter", reading.delimiter.is_some()),
        ("--decimal", reading.decimal.is_some()),
        ("--header", reading.header.is_some()),
        ("--skip-lines", reading.skip_lines.is_some()),
        ("--text", !roles.text.is_empty()),
        ("--weight", roles.weight.is_some()),
        ("--group", roles.group.is_some()),
    ];
    flags.into_iter().find(|&(_, is_given)| is_given).map(|(flag, _)| flag)
}
