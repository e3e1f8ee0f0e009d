//! The two halves of a search that Python spreads over joblib: the climb, and the fits of one piece.

use std::ops::ControlFlow::Break;
use std::time::{Duration, Instant};

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use widemargin::{
    Cell, Error, Evaluation, Folds, Grid, Metric, Parameter, Progress, Scale, Trainer,
};

use crate::block_kernel::BlockFunction;
use crate::error::to_exception;
use crate::settings::{Settings, find_by_name};
use crate::threads::run;
use crate::training::Problem;

const ONE_CLASS: &str = "one class has nothing to score";
const METRICS: [Metric; 10] = [
    Metric::Accuracy,
    Metric::BalancedAccuracy,
    Metric::MacroF1,
    Metric::BinaryF1,
    Metric::Matthews,
    Metric::RocAuc,
    Metric::AveragePrecision,
    Metric::Rmse,
    Metric::Mae,
    Metric::R2,
];

/// Each fold's training rows and test rows.
type FoldRows<'py> = Vec<[PyReadonlyArray1<'py, usize>; 2]>;

fn to_folds(folds: &FoldRows<'_>) -> PyResult<Folds> {
    let rows = |rows: &PyReadonlyArray1<'_, usize>| rows.as_array().to_vec();
    Folds::new(folds.iter().map(|[training, test]| (rows(training), rows(test))))
        .map_err(to_exception)
}

/// The `Piece` of `_search/pieces.py`: one kernel, with every C and ε to try.
#[derive(FromPyObject)]
pub struct Piece {
    settings: Settings,
    c: Vec<f64>,
    epsilon: Option<Vec<f64>>,
    metric: String,
    /// Whether Python computes the scores, by a scorer of its own.
    has_scorer: bool,
}

impl Piece {
    fn grid(&self) -> PyResult<Grid> {
        let metric = find_by_name(&self.metric, METRICS, Metric::name)?;
        let grid = Grid::new().c(self.c.clone()).metric(metric);
        Ok(self.epsilon.iter().cloned().fold(grid, Grid::epsilon))
    }
}

/// A fold's predicted targets or class numbers, the classes that it trained on, and their scores row after row.
type Predictions<'py> = (Bound<'py, PyArray1<f64>>, Vec<usize>, Bound<'py, PyArray1<f64>>);
/// A cell's C and ε, its score and any predictions in each fold, and the reason if a fit failed.
type CellScores<'py> =
    (Option<f64>, Option<f64>, Vec<Option<f64>>, Vec<Option<Predictions<'py>>>, Option<String>);

/// Returns no cells if that takes longer than `seconds`.
#[pyfunction]
pub fn cross_validate<'py>(
    piece: Piece,
    problem: Problem<'_>,
    folds: FoldRows<'py>,
    threads: usize,
    seconds: Option<f64>,
    show: Option<Py<PyAny>>,
    py: Python<'py>,
) -> PyResult<Vec<CellScores<'py>>> {
    let function = problem.block_function();
    let (trainer, targets) = (piece.settings.trainer(function.as_ref())?, problem.targets()?);
    let (grid, folds) = (piece.grid()?.keep_evaluations(piece.has_scorer), &to_folds(&folds)?);
    let start = Instant::now();
    let is_late = || seconds.is_some_and(|limit| start.elapsed().as_secs_f64() >= limit);
    let scores = problem.rows.with_features(|x| {
        run(py, threads, show.as_ref(), |watch| {
            let observer =
                |progress: &Progress| if is_late() { Break(()) } else { watch.observe(progress) };
            let scores = match &trainer {
                Trainer::Svc(svc) => {
                    let options = targets.class_options().folds(folds).observer(&observer);
                    svc.cross_validate(&x, &targets.labels(), &grid, options)
                }
                Trainer::Svr(svr) => svr.cross_validate(
                    &x,
                    targets.y,
                    &grid,
                    targets.options().folds(folds).observer(&observer),
                ),
                Trainer::OneClass(_) => Err(Error::Conflict(ONE_CLASS)),
            };
            match scores {
                Err(Error::Unfinished(_)) if is_late() => Ok(None),
                scores => scores.map(Some),
            }
        })
    });
    let scores = BlockFunction::check(function.as_ref(), scores)?;
    let predictions = |evaluation: &Evaluation| {
        let (classes, scores) = evaluation.class_scores();
        (
            PyArray1::from_slice(py, evaluation.predicted()),
            classes.to_vec(),
            PyArray1::from_slice(py, scores),
        )
    };
    let cell = |cell: &Cell| {
        let by_fold =
            (0..cell.folds()).map(|fold| cell.evaluation(fold).map(predictions)).collect();
        let failure = cell.failure().map(|failure| failure.to_string());
        (cell.c(), cell.epsilon(), cell.scores().to_vec(), by_fold, failure)
    };
    Ok(scores.iter().flat_map(|scores| scores.cells()).map(cell).collect())
}

#[pyfunction]
pub fn usual_gamma(settings: Settings, problem: Problem<'_>) -> PyResult<Vec<f64>> {
    let kernel = settings.kernel(None)?;
    problem
        .rows
        .with_features(|x| Grid::usual_gamma(&kernel, &x, Scale::None).map_err(to_exception))
}

/// The `Strategy` of `_search/rounds.py`.
#[derive(FromPyObject)]
pub struct Strategy {
    /// The settings of each kernel.
    kernels: Vec<Settings>,
    is_quick: bool,
    extends_c: bool,
    extends_gamma: bool,
    seconds: Option<f64>,
}

/// A cell's number, and its γ, C and ε.
type Proposed = (usize, Option<f64>, Option<f64>, Option<f64>);

/// The library's climb, whose rounds Python fits.
#[pyclass(module = "widemargin._native")]
pub struct Climb(widemargin::Climb);

#[pymethods]
impl Climb {
    #[new]
    fn new(
        strategy: Strategy,
        piece: Piece,
        problem: Problem<'_>,
        folds: FoldRows<'_>,
    ) -> PyResult<Self> {
        let function = problem.block_function();
        let kernels: Vec<_> = strategy
            .kernels
            .iter()
            .map(|it| it.kernel(function.as_ref()))
            .collect::<PyResult<_>>()?;
        let lists =
            [(strategy.extends_c, Parameter::C), (strategy.extends_gamma, Parameter::Gamma)];
        let extendable = lists.into_iter().filter_map(|(extends, list)| extends.then_some(list));
        let limit =
            strategy.seconds.map(|it| Duration::try_from_secs_f64(it).unwrap_or(Duration::MAX));
        let grid = extendable.fold(piece.grid()?.kernels(kernels), Grid::extendable);
        let grid = limit.into_iter().fold(grid.quick(strategy.is_quick), Grid::search_time);
        let (trainer, targets, folds) =
            (piece.settings.trainer(function.as_ref())?, problem.targets()?, &to_folds(&folds)?);
        problem.rows.with_features(|x| {
            let climb = match trainer {
                Trainer::Svc(svc) => {
                    svc.climb(x, &targets.labels(), &grid, targets.class_options().folds(folds))
                }
                Trainer::Svr(svr) => svr.climb(x, targets.y, &grid, targets.options().folds(folds)),
                Trainer::OneClass(_) => return Err(PyValueError::new_err(ONE_CLASS)),
            };
            let climb = climb.map_err(to_exception)?;
            Ok(Self(if piece.has_scorer { climb.unbounded() } else { climb }))
        })
    }

    /// The next round's cells, folds and seconds.
    fn propose(&mut self) -> Option<(Vec<Proposed>, Vec<usize>, Option<f64>)> {
        let round = self.0.propose()?;
        let proposed = |&cell: &usize| {
            let (kernel, point) = self.0.settings(cell);
            (cell, kernel.gamma(), point.c, point.epsilon)
        };
        let seconds = round.time_limit.map(|limit| limit.as_secs_f64());
        Some((round.cells.iter().map(proposed).collect(), round.folds, seconds))
    }

    /// A mean of NaN is a failure.
    fn record(&mut self, cell: usize, mean: f64, spread: f64) {
        self.0.record(cell, Some(mean), spread);
    }

    fn is_cut_short(&self) -> bool {
        self.0.is_cut_short()
    }
}
