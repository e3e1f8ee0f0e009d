//! `widemargin evaluate`: compares a model's predictions with a file's labels.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use widemargin::{Label, MAX_CLASSES, Model};

use crate::args::ModelAndData;
use crate::input::{Data, UNKNOWN_KIND, load_model};
use crate::output::{label_list, terminal};
use crate::report::confusion::Confusion;
use crate::report::residuals::Residuals;

pub fn run(args: &ModelAndData) -> Result<()> {
    let model = load_model(&args.model)?;
    report(&model, &Data::for_model(&model, &args.data, &args.reading, true)?, args.json)
}

pub fn report(model: &Model, data: &Data, as_json: bool) -> Result<()> {
    /// The memory for a row's predicted label and its true one, including their text.
    const ROW_BYTES: usize = 128;
    data.require_memory(ROW_BYTES)?;
    let x = data.features();
    let (known, predicted) = match model {
        Model::Classifier(model) => (model.classes().to_vec(), model.predict(&x)?),
        Model::Detector(model) => {
            let sign = |is_inlier| Label::Integer(if is_inlier { 1 } else { -1 });
            ([false, true].map(sign).to_vec(), model.predict(&x)?.into_iter().map(sign).collect())
        }
        Model::Regressor(model) => {
            let residuals = Residuals::new(data.targets()?, &model.predict(&x)?);
            return if as_json {
                terminal::print_json(&residuals.json())
            } else {
                terminal::print(&residuals.text())
            };
        }
        _ => bail!(UNKNOWN_KIND),
    };
    let confusion = confusion(&known, &data.labels_matching(&known)?, &predicted)?;
    if as_json {
        terminal::print_json(&confusion.json())
    } else {
        terminal::print_with(|out| Ok(confusion.write_text(out)?))
    }
}

/// Labels that the model does not know get rows of their own in the matrix, with a warning.
fn confusion(known: &[Label], truth: &[Label], predicted: &[Label]) -> Result<Confusion> {
    let classes: BTreeSet<&Label> = known.iter().chain(truth).collect();
    let unknown_count = classes.len() - known.len();
    ensure!(
        unknown_count <= MAX_CLASSES,
        "the data has {unknown_count} labels that the model does not know; the limit is {MAX_CLASSES}"
    );
    let unknown = label_list(classes.iter().copied().filter(|label| !known.contains(label)));
    if !truth.iter().any(|label| known.contains(label)) {
        terminal::warn(&format!(
            "the model knows none of the labels, so every row counts as an error: the data has {unknown}, and the model has {}",
            label_list(known.iter())
        ));
    } else if unknown_count > 0 {
        terminal::warn(&format!(
            "rows count as errors if the model does not know their label: {unknown}"
        ));
    }
    Ok(Confusion::new(classes.into_iter().cloned().collect(), truth, predicted))
}
