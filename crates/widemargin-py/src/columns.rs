//! A model's named columns: those of a data frame that Python fitted, and those of a table from elsewhere.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use widemargin::{Column, Missing, Model, Schema, is_missing};

/// The key of the recipe that marks a model as fitted on a data frame. scikit-learn's rule then holds after
/// loading too: later frames must have the same columns in the same order.
const FITTED_ON_FRAME: &str = "fitted_on_frame";

/// The schema of a frame, from each feature's name and mean, and the name of `y`.
pub fn frame_schema(columns: &[(String, f64)], label: Option<String>) -> Schema {
    let column = |(name, mean): &(String, f64)| Column::numeric(name, *mean);
    Schema::new(Vec::from_iter(columns.iter().map(column)), label, Missing::Refuse)
}

/// Marks the model's schema, if it has one, as a frame's.
pub fn fitted_on_frame(mut model: Model) -> Model {
    if model.schema().is_some() {
        model.add_to_recipe(FITTED_ON_FRAME, true);
    }
    model
}

/// The model's schema, unless it is a frame's.
pub fn table_schema(model: &Model) -> Option<&Schema> {
    model.schema().filter(|_| model.recipe().and_then(|it| it.get(FITTED_ON_FRAME)).is_none())
}

/// The features of each cell of one column, cell after cell. They are NaN for a missing cell.
pub fn encode_cells(schema: &Schema, column: &Column, cells: &[String]) -> PyResult<Vec<f64>> {
    let (width, markers) = (column.means().len(), schema.markers());
    let mut features = vec![0.0; cells.len() * width];
    for (cell, out) in cells.iter().map(|cell| cell.trim()).zip(features.chunks_mut(width.max(1))) {
        let number = |cell: &str| {
            let name = column.name();
            let message = || format!("the column '{name}' is numeric, and has the text '{cell}'");
            cell.parse().map_err(|_| PyValueError::new_err(message()))
        };
        if is_missing(cell, &markers) {
            out.fill(f64::NAN);
        } else {
            column.encode(Some(cell), number, |text| text, |k, value| out[k] = value)?;
        }
    }
    Ok(features)
}
