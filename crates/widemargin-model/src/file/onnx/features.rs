//! The graph's inputs, and the way from them to scaled features.

use std::collections::BTreeMap;

use widemargin_core::{Column, Missing, Schema, is_missing};

use super::graph::{Graph, ML_DOMAIN, Tensor};
use super::proto::{Attribute, DataType, Dimension};
use crate::parts::Trained;
use crate::preprocess::Unlisted;
use crate::{Error, Scaling};

/// The name of the first axis of every input and output.
pub(super) const ROWS: &str = "rows";

/// A matrix with a row for each input row, and a known number of columns.
#[derive(Clone, Copy)]
pub(super) struct Rows<'g> {
    pub(super) all: Tensor<'g>,
    pub(super) width: usize,
}

impl<'g> Rows<'g> {
    pub(super) fn columns(self, columns: &[usize]) -> Tensor<'g> {
        let are_all = columns.iter().copied().eq(0..self.width);
        if are_all { self.all } else { self.all.select(1, columns.iter().copied()) }
    }
}

/// Declares the inputs, and joins them into the unscaled features. A missing cell is NaN in all of its features.
pub(super) fn inputs<'g>(graph: &'g Graph, trained: &Trained) -> Result<Rows<'g>, Error> {
    let width = trained.support.width;
    let has_text = |schema: &&Schema| schema.columns().iter().any(|it| it.values().is_some());
    if let Some(schema) = trained.schema.as_ref().filter(has_text) {
        return Ok(Rows { all: table(graph, schema)?, width });
    }
    let all = graph.named("features");
    if !trained.is_open_ended {
        graph.declare_input(all, graph.real_type(), shape(Dimension::fixed(width)));
        return Ok(Rows { all, width });
    }
    // No support vector has the further features, so only their norm matters. It becomes one last feature.
    graph.declare_input(all, graph.real_type(), shape(Dimension::named("columns")));
    let [first, end, last] = [0, width as i64, i64::MAX].map(|column| graph.integers([column]));
    let further = all.slice(1, end..last).power(2).row_sums().map("Sqrt");
    graph.require_room(2 * width as u64)?;
    // Unlike a `Slice`, `select` fails on rows that are too narrow.
    let known = if width == 0 { all.slice(1, first..end) } else { all.select(1, 0..width) };
    Ok(Rows { all: Tensor::concat(1, &[known, further]), width: width + 1 })
}

/// The shape of a matrix with a row for each input row.
pub(super) fn shape(columns: Dimension) -> Vec<Dimension> {
    vec![Dimension::named(ROWS), columns]
}

fn table<'g>(graph: &'g Graph, schema: &Schema) -> Result<Tensor<'g>, Error> {
    let columns = schema.columns();
    graph.require_room(columns.iter().map(|it| (it.means().len() as u64).pow(2)).sum())?;
    // The headings are taken first, so that no other tensor can have one for its name.
    let inputs = Vec::from_iter(columns.iter().map(|column| graph.named(column.name())));
    let encode = |(column, cells): (&Column, Tensor<'g>)| {
        let kind = if column.values().is_some() { DataType::String } else { graph.real_type() };
        graph.declare_input(cells, kind, vec![Dimension::named(ROWS)]);
        if kind == DataType::String { one_hot(schema, column, cells) } else { cells.unsqueeze(1) }
    };
    Ok(Tensor::concat(1, &Vec::from_iter(columns.iter().zip(inputs).map(encode))))
}

/// Looks each text up in a table, which has a row for each value, then one for unseen and one for missing cells.
fn one_hot<'g>(schema: &Schema, column: &Column, cells: Tensor<'g>) -> Tensor<'g> {
    let (graph, values) = (cells.graph, column.values().unwrap_or_default());
    let (unseen, missing) = (values.len(), values.len() + 1);
    let markers = schema.markers();
    let row_of = |text: &str| {
        if is_missing(text, &markers) { Some(missing) } else { column.position(text) }
    };
    let known = values.iter().map(String::as_str).chain(markers.iter().copied()).chain([""]);
    let rows: BTreeMap<String, i64> = known
        .flat_map(spellings)
        .filter_map(|text| row_of(&text).map(|row| (text, row as i64)))
        .collect();
    let attributes = vec![
        Attribute::integers("values_int64s", rows.values().copied().collect()),
        Attribute::texts("keys_strings", rows.into_keys().collect()),
        Attribute::integer("default_int64", unseen as i64),
    ];
    let row = graph.numbered("LabelEncoder");
    graph.add_node([ML_DOMAIN, "LabelEncoder"], &[cells], &[row], attributes);
    let entry = |row, k| if row == missing { f64::NAN } else { f64::from(row == k) };
    graph.matrix([missing + 1, values.len()], entry).gather(0, row)
}

/// A text in its usual letter cases. ONNX's own way to ignore case needs a locale that a server may lack.
fn spellings(text: &str) -> [String; 4] {
    let (initial, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
    let capitalised = initial.to_uppercase() + &rest.to_lowercase();
    [text.to_owned(), text.to_lowercase(), text.to_uppercase(), capitalised]
}

/// Fills missing cells with their means, if the model does.
pub(super) fn imputed<'g>(x: Rows<'g>, trained: &Trained) -> Rows<'g> {
    let Some(schema) = trained.schema.as_ref().filter(|it| it.missing() == Missing::Mean) else {
        return x;
    };
    let mut means = Vec::from_iter(schema.columns().iter().flat_map(Column::means).copied());
    means.resize(x.width, 0.0);
    Rows { all: x.all.if_nan(x.all.graph.vector(means.into_iter()), x.all), ..x }
}

/// Scales by the same two operations as the model does, so that both round alike.
pub(super) fn scaled<'g>(
    x: Rows<'g>,
    scaling: &Scaling,
    unlisted: Unlisted,
) -> Result<Rows<'g>, Error> {
    let graph = x.all.graph;
    graph.require_room(3 * x.width as u64)?;
    let mut maps = vec![[0.0, 1.0, f64::from(unlisted == Unlisted::Kept)]; x.width];
    scaling.columns().for_each(|(j, centre, unit)| maps[j] = [centre, unit, 1.0]);
    if maps.iter().any(|&[_, unit, _]| graph.rounded(unit) == 0.0) {
        return Err(Error::Onnx("a feature's unit is below the range of f32".into()));
    }
    let part = |k: usize| graph.vector(maps.iter().map(|map| map[k]));
    let all = (x.all - part(0)) / part(1);
    let keeps_all = maps.iter().all(|&[.., factor]| factor == 1.0);
    Ok(Rows { all: if keeps_all { all } else { all * part(2) }, ..x })
}
