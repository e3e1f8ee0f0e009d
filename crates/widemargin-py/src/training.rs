//! Fits and cross-validation.

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use widemargin::{Column, FitOptions, Folds, Grid, Label, Metric, Missing, Schema, Trainer};

use crate::error::to_exception;
use crate::input::Rows;
use crate::label::ClassLabel;
use crate::model::Model;
use crate::settings::{Settings, find_by_name};
use crate::threads::run;

/// The `Problem` of `_problem.py`.
#[derive(FromPyObject)]
pub struct Problem<'py> {
    rows: Rows<'py>,
    /// A regression's targets, or each row's class as a position in `labels`.
    y: PyReadonlyArray1<'py, f64>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    labels: Vec<ClassLabel>,
    class_weights: Vec<f64>,
    /// Each feature's name and mean.
    columns: Option<Vec<(String, f64)>>,
    label: Option<String>,
    is_balanced: bool,
}

/// A problem's targets and weights as plain Rust data, which can be used without the GIL.
struct FitTargets<'a> {
    y: &'a [f64],
    weights: Option<&'a [f64]>,
    classes: &'a [ClassLabel],
    class_weights: Vec<(Label, f64)>,
    is_balanced: bool,
}

impl Problem<'_> {
    fn targets(&self) -> PyResult<FitTargets<'_>> {
        let labels = self.labels.iter().map(Label::from);
        Ok(FitTargets {
            y: self.y.as_slice()?,
            weights: self.weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?,
            classes: &self.labels,
            class_weights: labels.zip(self.class_weights.iter().copied()).collect(),
            is_balanced: self.is_balanced,
        })
    }

    fn schema(&self) -> Option<Schema> {
        let column = |(name, mean): &(String, f64)| Column::numeric(name, *mean);
        let columns: Vec<Column> = self.columns.as_ref()?.iter().map(column).collect();
        Some(Schema::new(columns, self.label.clone(), Missing::Refuse))
    }
}

impl FitTargets<'_> {
    fn labels(&self) -> Vec<Label> {
        self.y.iter().map(|&position| Label::from(&self.classes[position as usize])).collect()
    }

    fn options<L>(&self) -> FitOptions<'_, L> {
        self.weights.into_iter().fold(FitOptions::new(), FitOptions::sample_weights)
    }

    fn class_options(&self) -> FitOptions<'_, Label> {
        let options = self.options().class_weights(&self.class_weights);
        if self.is_balanced { options.balanced() } else { options }
    }
}

#[pyfunction]
pub fn check(settings: Settings) -> PyResult<()> {
    settings.trainer()?.checked().map(drop).map_err(to_exception)
}

#[pyfunction]
pub fn fit(settings: Settings, problem: Problem<'_>, threads: usize) -> PyResult<Model> {
    use widemargin::Model::{Classifier, Detector, Regressor};

    let (trainer, targets, schema) = (settings.trainer()?, problem.targets()?, problem.schema());
    problem.rows.with_features(|x| {
        let x = schema.as_ref().map_or(x, |schema| x.described_by(schema));
        run(problem.y.py(), threads, |observer| {
            let options = targets.options().observer(&observer);
            Ok(Model(match trainer {
                Trainer::Svc(svc) => {
                    let options = targets.class_options().observer(&observer);
                    Classifier(svc.fit_with(&x, &targets.labels(), options)?)
                }
                Trainer::Svr(svr) => Regressor(svr.fit_with(&x, targets.y, options)?),
                Trainer::OneClass(one_class) => Detector(one_class.fit_with(&x, options)?),
            }))
        })
    })
}

/// The `Piece` of `_search/pieces.py`: one kernel, with every C and ε to try.
#[derive(FromPyObject)]
pub struct Piece {
    settings: Settings,
    c: Vec<f64>,
    epsilon: Option<Vec<f64>>,
    metric: String,
}

/// A cell's C and ε, its score in each fold, and the reason if a fit failed.
type CellScores = (Option<f64>, Option<f64>, Vec<Option<f64>>, Option<String>);

#[pyfunction]
pub fn cross_validate(
    py: Python<'_>,
    piece: Piece,
    problem: Problem<'_>,
    folds: Vec<[PyReadonlyArray1<'_, usize>; 2]>,
    threads: usize,
) -> PyResult<Vec<CellScores>> {
    use Metric::{Accuracy, BalancedAccuracy, MacroF1, R2, Rmse, RocAuc};

    let (trainer, targets) = (piece.settings.trainer()?, problem.targets()?);
    let metrics = [Accuracy, BalancedAccuracy, MacroF1, RocAuc, Rmse, R2];
    let grid = Grid::new().c(piece.c).metric(find_by_name(&piece.metric, metrics, Metric::name)?);
    let grid = piece.epsilon.into_iter().fold(grid, Grid::epsilon);
    let rows = |rows: &PyReadonlyArray1<'_, usize>| rows.as_array().to_vec();
    let folds = folds.iter().map(|[training, test]| (rows(training), rows(test)));
    let folds = &Folds::new(folds).map_err(to_exception)?;

    let scores = problem.rows.with_features(|x| match &trainer {
        Trainer::Svc(svc) => run(py, threads, |observer| {
            let options = targets.class_options().folds(folds).observer(&observer);
            svc.cross_validate(&x, &targets.labels(), &grid, options)
        }),
        Trainer::Svr(svr) => run(py, threads, |observer| {
            let options = targets.options().folds(folds).observer(&observer);
            svr.cross_validate(&x, targets.y, &grid, options)
        }),
        Trainer::OneClass(_) => Err(PyValueError::new_err("one class has nothing to score")),
    })?;
    let cells = scores.cells().iter().map(|cell| {
        let failure = cell.failure().map(|failure| failure.to_string());
        (cell.c(), cell.epsilon(), cell.scores().to_vec(), failure)
    });
    Ok(cells.collect())
}
