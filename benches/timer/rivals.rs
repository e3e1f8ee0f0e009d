//! The other SVM crates, each with the RBF kernel, a tolerance of 1e-3 and, if it has a cache, 2000 MB of it.

use std::collections::HashMap;
use std::hint::black_box;

use anyhow::{Context, Result, bail};
use libsvm_rs::{SvmModel, SvmNode, SvmParameter, SvmProblem, SvmType};
use linfa::traits::{Fit, Predict};
use linfa_svm::Svm;
use ndarray::{Array1, Array2};
use rayon::prelude::*;
use serde_json::Value;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::svm::Kernels;
use smartcore::svm::svc::{MultiClassSVC, SVC, SVCParameters};
use smartcore::svm::svr::{SVR, SVRParameters};

use crate::case::Case;
use crate::data::Data;
use crate::runner::{Runner, machine_json};

const TOLERANCE: f64 = 1e-3;
const CACHE_MB: f64 = 2000.0;
const UNFITTED: &str = "nothing is fitted yet";

fn gamma(case: &Case) -> Result<f64> {
    case.gamma.context("the rivals are compared under RBF only")
}

fn dense(data: &Data, width: usize) -> Vec<Vec<f64>> {
    data.x().iter().map(|row| (0..width).map(|j| row.get(j)).collect()).collect()
}

pub struct LibsvmRs {
    problem: SvmProblem,
    parameters: SvmParameter,
    test: Vec<Vec<SvmNode>>,
    model: Option<SvmModel>,
}

impl LibsvmRs {
    pub fn new(case: &Case, training: &Data, test: &Data) -> Result<Self> {
        libsvm_rs::set_quiet(true);
        let node = |(j, value): (usize, f64)| SvmNode { index: j as i32 + 1, value };
        let nodes = |data: &Data| data.x().iter().map(|x| x.iter().map(node).collect()).collect();
        let parameters = SvmParameter {
            svm_type: case.epsilon.map_or(SvmType::CSvc, |_| SvmType::EpsilonSvr),
            gamma: gamma(case)?,
            c: case.c,
            p: case.epsilon.unwrap_or_default(),
            eps: TOLERANCE,
            cache_size: CACHE_MB,
            ..SvmParameter::default()
        };
        let problem = SvmProblem { labels: training.y().to_vec(), instances: nodes(training) };
        Ok(Self { problem, parameters, test: nodes(test), model: None })
    }
}

impl Runner for LibsvmRs {
    fn fit(&mut self) -> Result<()> {
        self.model = Some(libsvm_rs::train::svm_train(&self.problem, &self.parameters));
        Ok(())
    }

    fn predict(&self) -> Result<()> {
        (0..self.test.len()).into_par_iter().try_for_each(|row| self.predict_one(row))
    }

    fn predict_one(&self, row: usize) -> Result<()> {
        let model = self.model.as_ref().context(UNFITTED)?;
        black_box(libsvm_rs::predict::predict(model, &self.test[row]));
        Ok(())
    }

    fn model(&self) -> Result<Value> {
        let model = self.model.as_ref().context(UNFITTED)?;
        let rows = model.sv_indices.iter().map(|row| row - 1);
        Ok(machine_json(rows.zip(model.sv_coef[0].iter().copied()), -model.rho[0]))
    }
}

/// linfa-svm has no classifier of several classes, and always computes the whole kernel matrix.
pub struct Linfa {
    x: Array2<f64>,
    y: Array1<f64>,
    test: Array2<f64>,
    /// C, the kernel's `1/γ`, and ε.
    settings: (f64, f64, Option<f64>),
    classifier: Option<Svm<f64, bool>>,
    regressor: Option<Svm<f64, f64>>,
}

impl Linfa {
    pub fn new(case: &Case, training: &Data, test: &Data) -> Result<Self> {
        let width = training.x().columns();
        let array = |data: &Data| {
            Array2::from_shape_vec((data.y().len(), width), dense(data, width).concat())
        };
        Ok(Self {
            x: array(training)?,
            y: training.y().to_vec().into(),
            test: array(test)?,
            settings: (case.c, gamma(case)?.recip(), case.epsilon),
            classifier: None,
            regressor: None,
        })
    }
}

impl Runner for Linfa {
    fn fit(&mut self) -> Result<()> {
        let (c, width, epsilon) = self.settings;
        if epsilon.is_some() {
            let settings = Svm::params().c_svr(c, epsilon).eps(TOLERANCE).gaussian_kernel(width);
            let data = linfa::DatasetBase::new(self.x.view(), self.y.view());
            self.regressor = Some(settings.fit(&data)?);
        } else {
            let settings = Svm::<_, bool>::params().pos_neg_weights(c, c).eps(TOLERANCE);
            let y = self.y.mapv(|y| y == self.y[0]);
            let data = linfa::DatasetBase::new(self.x.view(), y.view());
            self.classifier = Some(settings.gaussian_kernel(width).fit(&data)?);
        }
        Ok(())
    }

    fn predict(&self) -> Result<()> {
        (0..self.test.nrows()).into_par_iter().try_for_each(|row| self.predict_one(row))
    }

    fn predict_one(&self, row: usize) -> Result<()> {
        let row = self.test.row(row);
        black_box(match (&self.classifier, &self.regressor) {
            (Some(model), _) => f64::from(model.predict(row)),
            (_, Some(model)) => model.predict(row),
            _ => bail!(UNFITTED),
        });
        Ok(())
    }

    fn model(&self) -> Result<Value> {
        let model = self.classifier.as_ref().context(UNFITTED)?;
        Ok(machine_json(model.alpha.iter().copied().enumerate(), -model.rho))
    }
}

type Matrix = DenseMatrix<f64>;

/// smartcore's classifier makes two passes over the rows, whatever the tolerance.
pub struct Smartcore {
    rows: Vec<Vec<f64>>,
    test: Vec<Vec<f64>>,
    fit: Box<dyn Fn() -> Result<SmartModel>>,
    model: Option<SmartModel>,
}

enum SmartModel {
    Two(SVC<'static, f64, i32, Matrix, Vec<i32>>),
    Several(MultiClassSVC<'static, f64, i32, Matrix, Vec<i32>>),
    Regression(SVR<'static, f64, Matrix, Vec<f64>>),
}

/// smartcore's models borrow their settings and their data.
fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl Smartcore {
    pub fn new(case: &Case, training: &Data, test: &Data) -> Result<Self> {
        let (width, kernel) = (training.x().columns(), Kernels::rbf().with_gamma(gamma(case)?));
        let rows = dense(training, width);
        let x = leak(Matrix::from_2d_vec(&rows)?);
        let fit: Box<dyn Fn() -> Result<SmartModel>> = if let Some(epsilon) = case.epsilon {
            let settings = SVRParameters::default().with_eps(epsilon).with_c(case.c);
            let settings = leak(settings.with_tol(TOLERANCE).with_kernel(kernel));
            let y = leak(training.y().to_vec());
            Box::new(move || Ok(SmartModel::Regression(SVR::fit(x, y, settings)?)))
        } else {
            let settings = SVCParameters::default().with_c(case.c).with_seed(Some(0));
            let settings = leak(settings.with_tol(TOLERANCE).with_kernel(kernel));
            let mut y = training.classes();
            let other = y.iter().copied().find(|&class| class != y[0]);
            if y.iter().all(|&class| class == y[0] || Some(class) == other) {
                y.iter_mut().for_each(|class| *class = if Some(*class) == other { 1 } else { -1 });
                let y = leak(y);
                Box::new(move || Ok(SmartModel::Two(SVC::fit(x, y, settings)?)))
            } else {
                let y = leak(y);
                Box::new(move || Ok(SmartModel::Several(MultiClassSVC::fit(x, y, settings)?)))
            }
        };
        Ok(Self { rows, test: dense(test, width), fit, model: None })
    }

    fn predict_rows(&self, rows: &[Vec<f64>]) -> Result<()> {
        let x = leak(Matrix::from_2d_vec(&rows.to_vec())?);
        black_box(match self.model.as_ref().context(UNFITTED)? {
            SmartModel::Two(model) => model.predict(x)?,
            SmartModel::Several(model) => model.predict(x)?,
            SmartModel::Regression(model) => model.predict(x)?,
        });
        Ok(())
    }
}

impl Runner for Smartcore {
    fn fit(&mut self) -> Result<()> {
        self.model = Some((self.fit)()?);
        Ok(())
    }

    fn predict(&self) -> Result<()> {
        self.predict_rows(&self.test)
    }

    fn predict_one(&self, row: usize) -> Result<()> {
        self.predict_rows(&self.test[row..=row])
    }

    /// Its fields are private, and it keeps copies of the support vectors in place of their numbers.
    fn model(&self) -> Result<Value> {
        let Some(SmartModel::Two(model)) = &self.model else { bail!(UNFITTED) };
        let mut fields = serde_json::to_value(model)?;
        let vectors: Vec<Vec<f64>> = serde_json::from_value(fields["instances"].take())?;
        let u: Vec<f64> = serde_json::from_value(fields["w"].take())?;
        let bits = |row: &Vec<f64>| row.iter().map(|x| x.to_bits()).collect::<Vec<_>>();
        let numbers: HashMap<_, usize> = self.rows.iter().map(bits).zip(0..).collect();
        let rows = vectors.iter().map(|vector| numbers[&bits(vector)]);
        Ok(machine_json(rows.zip(u), serde_json::from_value(fields["b"].take())?))
    }
}
