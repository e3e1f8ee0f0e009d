//! Training data, and fits.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use widemargin::{FitOptions, Label, Progress, Rule, Schema, Trainer};

use crate::block_kernel::BlockFunction;
use crate::columns::{fitted_on_frame, frame_schema};
use crate::error::to_exception;
use crate::input::Rows;
use crate::label::ClassLabel;
use crate::model::Model;
use crate::settings::Settings;
use crate::threads::run;

/// The `Problem` of `_problem.py`.
#[derive(FromPyObject)]
pub struct Problem<'py> {
    pub rows: Rows<'py>,
    /// A regression's targets, or each row's class as a position in `labels`.
    y: PyReadonlyArray1<'py, f64>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    labels: Vec<ClassLabel>,
    class_weights: Vec<f64>,
    /// Each feature's name and mean.
    columns: Option<Vec<(String, f64)>>,
    label: Option<String>,
    is_balanced: bool,
    fill: Option<Bound<'py, PyAny>>,
}

/// A problem's targets and weights as plain Rust data, which can be used without the GIL.
pub struct FitTargets<'a> {
    pub y: &'a [f64],
    weights: Option<&'a [f64]>,
    classes: &'a [ClassLabel],
    class_weights: Vec<(Label, f64)>,
    is_balanced: bool,
}

impl Problem<'_> {
    pub fn targets(&self) -> PyResult<FitTargets<'_>> {
        let labels = self.labels.iter().map(Label::from);
        Ok(FitTargets {
            y: self.y.as_slice()?,
            weights: self.weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?,
            classes: &self.labels,
            class_weights: labels.zip(self.class_weights.iter().copied()).collect(),
            is_balanced: self.is_balanced,
        })
    }

    pub fn block_function(&self) -> Option<BlockFunction> {
        self.fill.clone().map(BlockFunction::new)
    }

    fn schema(&self) -> Option<Schema> {
        Some(frame_schema(self.columns.as_ref()?, self.label.clone()))
    }
}

impl FitTargets<'_> {
    pub fn labels(&self) -> Vec<Label> {
        self.y.iter().map(|&position| Label::from(&self.classes[position as usize])).collect()
    }

    pub fn options<L>(&self) -> FitOptions<'_, L> {
        self.weights.into_iter().fold(FitOptions::new(), FitOptions::sample_weights)
    }

    pub fn class_options(&self) -> FitOptions<'_, Label> {
        let options = self.options().class_weights(&self.class_weights);
        if self.is_balanced { options.balanced() } else { options }
    }
}

#[pyfunction]
pub fn check(settings: Settings) -> PyResult<()> {
    settings.trainer(None)?.checked().map(drop).map_err(to_exception)
}

#[pyfunction]
pub fn fit(
    settings: Settings,
    problem: Problem<'_>,
    threads: usize,
    show: Option<Py<PyAny>>,
) -> PyResult<Model> {
    use widemargin::Model::{Classifier, Detector, Regressor};

    let (function, targets, schema) =
        (problem.block_function(), problem.targets()?, problem.schema());
    let trainer = settings.trainer(function.as_ref())?;
    let outcome = problem.rows.with_features(|x| {
        let x = schema.as_ref().map_or(x, |schema| x.described_by(schema));
        run(problem.y.py(), threads, show.as_ref(), |watch| {
            let observer = |progress: &Progress| watch.observe(progress);
            let options = targets.options().observer(&observer);
            let model = match trainer {
                Trainer::Svc(svc) => {
                    let options = targets.class_options().observer(&observer);
                    let model = svc.fit_with(&x, &targets.labels(), options)?;
                    // Under the native rule, probabilities would change the predictions.
                    let order = (0..model.classes().len()).collect();
                    let rule = if model.has_probabilities() {
                        Rule::Libsvm { order }
                    } else {
                        Rule::Native
                    };
                    Classifier(model.with_rule(rule)?)
                }
                Trainer::Svr(svr) => Regressor(svr.fit_with(&x, targets.y, options)?),
                Trainer::OneClass(one_class) => Detector(one_class.fit_with(&x, options)?),
            };
            Ok(Model(fitted_on_frame(if function.is_some() {
                model.into_precomputed(x.rows())
            } else {
                model
            })))
        })
    });
    BlockFunction::check(function.as_ref(), outcome)
}
