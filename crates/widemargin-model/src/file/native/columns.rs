//! What a model file says of the columns: their schema, and their scaling.

use serde::{Deserialize, Serialize};
use widemargin_core::{Column, Missing, Schema};
use widemargin_kernel::Family;

use super::container::{Reader, Writer};
use crate::file::validation::{corrupt, require};
use crate::{Error, Scale, Scaling};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredSchema {
    columns: Vec<StoredColumn>,
    label: Option<String>,
    missing: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    missing_markers: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredColumn {
    name: String,
    values: Option<Vec<String>>,
    means: Vec<f64>,
}

impl StoredSchema {
    pub(super) fn new(schema: &Schema) -> Self {
        let column = |column: &Column| StoredColumn {
            name: column.name().to_owned(),
            values: column.values().map(<[_]>::to_vec),
            means: column.means().to_vec(),
        };
        Self {
            columns: schema.columns().iter().map(column).collect(),
            label: schema.label().map(String::from),
            missing: schema.missing().name().to_owned(),
            missing_markers: schema.missing_markers().map(<[_]>::to_vec),
            encoding: schema.encoding().map(String::from),
        }
    }

    pub(super) fn read(self, width: usize) -> Result<Schema, Error> {
        let column = |StoredColumn { name, values, means }| match (values, &means[..]) {
            (None, &[mean]) => Some(Column::numeric(name, mean)),
            (Some(values), _)
                if values.len() == means.len() && values.is_sorted_by(|a, b| a < b) =>
            {
                Some(Column::text(name, values.into_iter().zip(means)))
            }
            _ => None,
        };
        let columns: Option<Vec<Column>> = self.columns.into_iter().map(column).collect();
        let missing = [Missing::Refuse, Missing::Drop, Missing::Mean]
            .into_iter()
            .find(|known| known.name() == self.missing);
        let schema = columns
            .zip(missing)
            .map(|(columns, missing)| Schema::new(columns, self.label, missing));
        schema
            .map(|schema| schema.of_file(self.encoding, self.missing_markers))
            .filter(|schema| schema.features().count() == width)
            .ok_or_else(|| corrupt("its schema is malformed, or does not fit its features"))
    }
}

pub(super) fn write_scaling(scaling: &Scaling, writer: &mut Writer) {
    writer.add("scaling.columns", scaling.kept.iter().copied());
    writer.add("scaling.centres", scaling.centres.iter().copied());
    writer.add("scaling.units", scaling.units.iter().copied());
}

pub(super) fn read_scaling(
    reader: &Reader<'_>,
    name: &str,
    width: usize,
    family: Family,
) -> Result<Scaling, Error> {
    let scale = [Scale::Standard, Scale::MinMax, Scale::MaxAbs]
        .into_iter()
        .find(|known| known.name() == name);
    let scale = scale.ok_or_else(|| corrupt("its scaling is unknown"))?;
    let (kept, centres, units): (Vec<u32>, Vec<f64>, Vec<f64>) = (
        reader.get("scaling.columns")?,
        reader.get("scaling.centres")?,
        reader.get("scaling.units")?,
    );
    let is_valid = family != Family::Precomputed
        && [centres.len(), units.len()] == [kept.len(); 2]
        && kept.is_sorted_by(|a, b| a < b)
        && kept.last().is_none_or(|&last| (last as usize) < width)
        && centres
            .iter()
            .all(|&centre| if scale == Scale::MaxAbs { centre == 0.0 } else { centre.is_finite() })
        && units.iter().all(|unit| *unit > 0.0 && unit.is_finite());
    require(is_valid, "its scaling is out of range, or does not fit its features")?;
    Ok(Scaling { scale, width, kept, centres, units })
}
