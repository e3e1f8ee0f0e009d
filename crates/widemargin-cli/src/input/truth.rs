//! What a model should predict for the rows of a file, in the form that the library's metrics take.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use widemargin::{Error, Evaluation, Features, Kind, Label, MAX_CLASSES, Model};

use super::{ClassNames, Data, Recipe, UNKNOWN_KIND};
use crate::output::{label_list, printable, terminal};

/// The memory for a row's predicted label and its true one, including their text.
const ROW_BYTES: usize = 192;
/// Beyond this many scores, a gibibyte of them, the metrics that need them are left out.
const MAX_SCORES: usize = 1 << 27;

pub enum Truth<'a> {
    Targets(&'a [f64]),
    Classes(Classes),
}

pub struct Classes {
    /// The model's classes. Those of a one-class model are for inliers and for outliers.
    known: Vec<Label>,
    /// Those and any others in the data, sorted, as the library numbers them.
    pub all: Vec<Label>,
    labels: Vec<Label>,
    positive: Option<usize>,
    /// Under `--normal`, each row's label as the file has it.
    pub original: Option<Vec<Label>>,
}

impl<'a> Truth<'a> {
    /// Fails if `--normal` or `--positive` does not suit the model, so that no data need be read.
    pub fn check_flags(model: &Model, normal: Option<&str>, positive: Option<&str>) -> Result<()> {
        let is_one_class = model.kind() == Kind::OneClass;
        ensure!(
            normal.is_none() || is_one_class,
            "--normal has no meaning but for a one-class model"
        );
        let has_two = matches!(model, Model::Classifier(model) if model.classes().len() == 2);
        ensure!(
            positive.is_none() || has_two,
            "--positive has no meaning but for a classifier of two classes"
        );
        Ok(())
    }

    pub fn new(
        model: &Model,
        data: &'a Data,
        normal: Option<&str>,
        positive: Option<&str>,
    ) -> Result<Self> {
        data.require_memory(ROW_BYTES)?;
        let stored = Recipe::of(model)?.normal;
        let (known, labels, original) = match (model, normal.or(stored.as_deref())) {
            (Model::Regressor(_), _) => return Ok(Self::Targets(data.targets()?)),
            (Model::Classifier(model), _) => {
                (model.classes().to_vec(), data.labels_matching(model.classes())?, None)
            }
            (Model::Detector(_), None) => {
                let known = [1, -1].map(Label::Integer).to_vec();
                let labels = data.labels_matching(&known)?;
                (known, labels, None)
            }
            (Model::Detector(_), Some(name)) => {
                let (known, original) = (["normal", "outlier"].map(Label::from), data.classes()?);
                let normal = find_normal(&original, name, stored.as_deref() == Some(name))?;
                let side = |label| known[usize::from(Some(label) != normal.as_ref())].clone();
                (known.to_vec(), original.iter().map(side).collect(), Some(original))
            }
            _ => bail!(UNKNOWN_KIND),
        };
        let all = all_classes(&known, &labels)?;
        let positive =
            positive.map(|it| ClassNames::new(&known).require("--positive", it)).transpose()?;
        let positive = positive.map(|label| all.partition_point(|class| *class < label));
        Ok(Self::Classes(Classes { known, all, labels, positive, original }))
    }

    /// Predicts the rows `x`. Without scores a classifier takes about half the time.
    pub fn evaluate(
        &self,
        model: &Model,
        x: Features<'_>,
        with_scores: bool,
    ) -> Result<Evaluation, Error> {
        let (Classes { known, labels, positive, .. }, model) = match (self, model) {
            (Self::Targets(y), Model::Regressor(model)) => {
                return Evaluation::of_regressor(model, &x, y);
            }
            (Self::Classes(classes), _) => (classes, model),
            _ => return Err(Error::OtherKind(model.kind())),
        };
        let evaluation = match model {
            Model::Classifier(model) if with_scores && x.rows() * known.len() <= MAX_SCORES => {
                Evaluation::of_classifier(model, &x, labels)
            }
            Model::Classifier(model) => {
                Evaluation::of_labels(known, labels, model.predict(&x)?.iter())
            }
            Model::Detector(model) => {
                Evaluation::of_detector_as(model, &x, [&known[0], &known[1]], labels)
            }
            _ => Err(Error::OtherKind(model.kind())),
        };
        Ok(positive.iter().copied().fold(evaluation?, Evaluation::with_positive))
    }
}

/// A file may have only outliers. But if the model was not trained on this label, it is more likely mistyped.
fn find_normal(labels: &[Label], name: &str, is_the_models: bool) -> Result<Option<Label>> {
    let names = ClassNames::new(labels);
    ensure!(
        names.len() <= MAX_CLASSES,
        "the data has {} labels; the limit is {MAX_CLASSES}",
        names.len()
    );
    if is_the_models && names.find(name).is_none() {
        terminal::warn(&format!(
            "no row has the normal label `{}`, so all count as outliers",
            printable(name)
        ));
        return Ok(None);
    }
    names.require("--normal", name).map(Some)
}

/// Labels that the model does not know become classes of their own, with a warning.
fn all_classes(known: &[Label], labels: &[Label]) -> Result<Vec<Label>> {
    let classes: BTreeSet<&Label> = known.iter().chain(labels).collect();
    let unknown_count = classes.len() - known.len();
    ensure!(
        unknown_count <= MAX_CLASSES,
        "the data has {unknown_count} labels that the model does not know; the limit is {MAX_CLASSES}"
    );
    let unknown = label_list(classes.iter().copied().filter(|label| !known.contains(label)));
    if !labels.iter().any(|label| known.contains(label)) {
        terminal::warn(&format!(
            "the model knows none of the labels, so every row counts as an error: the data has {unknown}, and the model has {}",
            label_list(classes.iter().copied().filter(|label| known.contains(label)))
        ));
    } else if unknown_count > 0 {
        terminal::warn(&format!(
            "rows count as errors if the model does not know their label: {unknown}"
        ));
    }
    Ok(classes.into_iter().cloned().collect())
}
