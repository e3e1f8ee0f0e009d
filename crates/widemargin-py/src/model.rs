//! A trained model: its predictions, its parts and its bytes.

use std::collections::HashMap;
use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use widemargin::Model::{Classifier, Detector, Regressor};
use widemargin::onnx::{Precision, Scores};
use widemargin::{Error, Features, Label, Rule, Scale, Scaling};

use crate::columns::{encode_cells, fitted_on_frame, frame_schema};
use crate::error::to_exception;
use crate::input::Rows;
use crate::summary::Summary;
use crate::threads::run;

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type Predictions<T> = PyResult<Py<PyArray1<T>>>;
/// The values, indices and offsets of a CSR matrix, in SciPy's order.
type CsrArrays<'py> = (Array<'py, f64>, Array<'py, i64>, Array<'py, i64>);

#[pyclass(frozen, module = "widemargin._native")]
pub struct Model(pub widemargin::Model);

#[pymethods]
impl Model {
    #[new]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        widemargin::Model::from_bytes(bytes).map(Self).map_err(to_exception)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Vec<u8>,))> {
        Ok((py.get_type::<Self>(), (self.0.to_bytes().map_err(to_exception)?,)))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| widemargin::Model::load(path)).map(Self).map_err(to_exception)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(to_exception)
    }

    /// `scores` names what the output of that name holds.
    fn to_onnx(&self, py: Python<'_>, is_f32: bool, scores: &str) -> PyResult<Vec<u8>> {
        let precision = if is_f32 { Precision::F32 } else { Precision::F64 };
        let scores = match scores {
            "tie_broken" => Scores::TieBroken,
            "machines" => Scores::OfMachines,
            _ => Scores::OfRule,
        };
        py.detach(|| self.0.to_onnx_with(precision, scores)).map_err(to_exception)
    }

    /// A copy that first scales each feature to `(x − centre) / unit`. `columns` has the name and mean of each `x`.
    fn with_scaling(
        &self,
        scale: &str,
        centres: Vec<f64>,
        units: Vec<f64>,
        columns: Option<Vec<(String, f64)>>,
        label: Option<String>,
    ) -> PyResult<Self> {
        let scale = Scale::FITTED.into_iter().find(|it| it.name() == scale);
        let (width, listed) = (units.len(), (0..units.len() as u32).collect());
        let scaling = scale.and_then(|it| Scaling::from_parts(it, width, listed, [centres, units]));
        let invalid = || PyValueError::new_err("the scaler's statistics are not all finite");
        let schema = columns.map(|columns| frame_schema(&columns, label));
        let model = self.0.clone().with_scaling(scaling.ok_or_else(invalid)?, schema);
        model.map(fitted_on_frame).map(Self).map_err(to_exception)
    }

    /// A copy that names its scaler, so that `train --like` can warn that it scales in another way.
    fn with_foreign_scaler(&self, name: &str) -> Self {
        let mut model = self.0.clone();
        model.add_to_recipe("scaler", name);
        Self(model)
    }

    /// A copy that breaks tied votes by the decision values, or else by LIBSVM's rule.
    fn with_tie_breaking(&self, breaks_ties: bool) -> PyResult<Self> {
        let Classifier(model) = &self.0 else {
            return Err(to_exception(Error::OtherKind(self.0.kind())));
        };
        let order = model.rule().libsvm_order(model.classes().len());
        let rule = if breaks_ties { Rule::Native } else { Rule::Libsvm { order } };
        model.clone().with_rule(rule).map(Classifier).map(Self).map_err(to_exception)
    }

    /// A copy without probabilities, which scores and breaks ties as scikit-learn's `decision_function` does.
    fn scored_as_in_scikit_learn(&self) -> Self {
        Self(self.0.clone().scored_as_in_scikit_learn())
    }

    /// Each row's class, as a position among the model's classes.
    fn classify(&self, py: Python<'_>, x: Rows<'_>, threads: usize) -> Predictions<usize> {
        self.predict_rows(py, x, threads, |model, x| {
            let Classifier(model) = model else { return Err(Error::OtherKind(model.kind())) };
            let positions: HashMap<&Label, usize> = model.classes().iter().zip(0..).collect();
            Ok(model.predict(&x)?.iter().map(|label| positions[label]).collect())
        })
    }

    fn scores(&self, py: Python<'_>, x: Rows<'_>, threads: usize) -> Predictions<f64> {
        self.predict_rows(py, x, threads, |model, x| match model {
            Classifier(model) => model.scores(&x),
            other => Err(Error::OtherKind(other.kind())),
        })
    }

    fn decision_values(&self, py: Python<'_>, x: Rows<'_>, threads: usize) -> Predictions<f64> {
        self.predict_rows(py, x, threads, |model, x| match model {
            Classifier(model) => model.decision_values(&x),
            Regressor(model) => model.predict(&x),
            Detector(model) => model.decision_values(&x),
            other => Err(Error::OtherKind(other.kind())),
        })
    }

    /// A classifier's for each class, or a detector's of an inlier.
    fn probabilities(&self, py: Python<'_>, x: Rows<'_>, threads: usize) -> Predictions<f64> {
        self.predict_rows(py, x, threads, |model, x| match model {
            Classifier(model) => model.probabilities(&x),
            Detector(model) => model.probabilities(&x),
            other => Err(Error::OtherKind(other.kind())),
        })
    }

    fn calibration(&self) -> Vec<f64> {
        self.0.calibration()
    }

    /// The features of some cells of the table's column at this position.
    fn encode_cells<'py>(
        &self,
        py: Python<'py>,
        column: usize,
        cells: Vec<String>,
    ) -> PyResult<Array<'py, f64>> {
        let found =
            self.0.schema().and_then(|schema| Some((schema, schema.columns().get(column)?)));
        let (schema, column) = found.ok_or_else(|| to_exception(Error::Schema))?;
        Ok(encode_cells(schema, column, &cells)?.into_pyarray(py))
    }

    fn are_inliers(&self, py: Python<'_>, x: Rows<'_>, threads: usize) -> Predictions<bool> {
        self.predict_rows(py, x, threads, |model, x| match model {
            Detector(model) => model.predict(&x),
            other => Err(Error::OtherKind(other.kind())),
        })
    }

    fn summary(&self) -> Summary {
        Summary::new(&self.0)
    }

    fn support_rows<'py>(&self, py: Python<'py>) -> Array<'py, usize> {
        PyArray1::from_slice(py, self.0.support_rows())
    }

    /// The support rows' features, if the model holds them.
    fn support_vectors<'py>(&self, py: Python<'py>) -> Option<CsrArrays<'py>> {
        self.0.support_vectors().map(|vectors| csr(py, vectors.iter().map(|row| row.iter())))
    }

    /// The dual coefficients, with a row for each machine and a column for each support row.
    fn coefficients<'py>(&self, py: Python<'py>) -> CsrArrays<'py> {
        let position = |row| self.0.support_rows().partition_point(|&other| other < row);
        let terms = self.0.machines().map(|machine| {
            machine.support_vectors().map(|vector| (position(vector.row()), vector.coefficient()))
        });
        csr(py, terms)
    }

    /// The linear weights, with a row for each machine and a column for each feature.
    fn weights<'py>(&self, py: Python<'py>) -> PyResult<CsrArrays<'py>> {
        let weights: Option<Vec<_>> =
            self.0.machines().map(|machine| machine.sparse_weights()).collect();
        Ok(csr(py, weights.ok_or_else(|| PyValueError::new_err("the kernel is not linear"))?))
    }
}

impl Model {
    fn predict_rows<T: numpy::Element>(
        &self,
        py: Python<'_>,
        x: Rows<'_>,
        threads: usize,
        predict: impl FnOnce(&widemargin::Model, Features<'_>) -> Result<Vec<T>, Error> + Send,
    ) -> Predictions<T> {
        let predictions = x.with_features(|x| {
            run(py, threads, None, |watch| {
                predict(&self.0.clone().cancelled_by(watch.is_interrupted.clone()), x)
            })
        });
        Ok(predictions?.into_pyarray(py).unbind())
    }
}

fn csr<'py>(
    py: Python<'py>,
    rows: impl IntoIterator<Item: IntoIterator<Item = (usize, f64)>>,
) -> CsrArrays<'py> {
    let (mut entries, mut offsets) = ((Vec::new(), Vec::new()), vec![0]);
    for row in rows {
        entries.extend(row.into_iter().map(|(column, value)| (value, column as i64)));
        offsets.push(entries.0.len() as i64);
    }
    (entries.0.into_pyarray(py), entries.1.into_pyarray(py), offsets.into_pyarray(py))
}
