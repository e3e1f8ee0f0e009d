//! `widemargin evaluate`

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use widemargin::{Label, MAX_CLASSES, Model};

use crate::args::Evaluate;
use crate::input::{Data, listed};
use crate::output::files;
use crate::output::terminal;
use crate::report::confusion::Confusion;
use crate::report::residuals::Residuals;

pub fn run(args: &Evaluate) -> Result<()> {
    let model = files::load_model(&args.model)?;
    report(&model, &Data::for_model(&model, &args.data, &args.layout, true)?, args.json)
}

pub fn report(model: &Model, data: &Data, as_json: bool) -> Result<()> {
    /// A predicted label and a true one, with their texts.
    const ROW_BYTES: usize = 128;
    data.require_room(ROW_BYTES)?;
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
        _ => bail!(files::UNKNOWN_KIND),
    };
    let confusion = confusion(&known, &data.classes_among(&known)?, &predicted)?;
    if as_json {
        terminal::print_json(&confusion.json())
    } else {
        terminal::print(&confusion.text())
    }
}

fn confusion(known: &[Label], truth: &[Label], predicted: &[Label]) -> Result<Confusion> {
    let classes: BTreeSet<&Label> = known.iter().chain(truth).collect();
    let unseen = classes.len() - known.len();
    ensure!(
        unseen <= MAX_CLASSES,
        "the data has {unseen} labels that the model does not know; the limit is {MAX_CLASSES}"
    );
    let unknown = || listed(classes.iter().copied().filter(|label| !known.contains(label)));
    if !truth.iter().any(|label| known.contains(label)) {
        terminal::warn(&format!(
            "the model knows none of the labels, so every row counts as an error: the data has {}, and the model has {}",
            unknown(),
            listed(known.iter())
        ));
    } else if unseen > 0 {
        terminal::warn(&format!(
            "rows count as errors if the model does not know their label: {}",
            unknown()
        ));
    }
    Ok(Confusion::new(classes.into_iter().cloned().collect(), truth, predicted))
}
