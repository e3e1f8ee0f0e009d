//! Loads a model file.

use std::path::Path;

use anyhow::Result;
use widemargin::{Error, Model};

use crate::output::terminal;

/// The error for the wildcard arm of a match on [`Model`], which may gain variants.
pub const UNKNOWN_KIND: &str = "this command does not know the model's kind";

pub fn load_model(path: &Path) -> Result<Model> {
    let model = Model::load(path).map_err(|error| match error {
        Error::Io { .. } => error.into(),
        _ => anyhow::Error::new(error).context(path.display().to_string()),
    })?;
    if model.may_be_cut_short() {
        terminal::warn(&format!(
            "{}: the last line has no line break, so its support vector may be cut short and predict wrongly (if the file is whole, add one)",
            path.display()
        ));
    }
    Ok(model)
}
