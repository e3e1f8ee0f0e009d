//! Turns the `Settings` of `_settings.py` into one of the library's estimators.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use widemargin::{
    Family, Gamma, Kernel, Kind, Loss, Multiclass, Penalty, Solver, Svc, Svr, Trainer, configure,
};

use crate::block_kernel::BlockFunction;

#[derive(FromPyObject)]
pub struct Settings {
    kind: String,
    kernel: String,
    degree: u32,
    gamma: Option<f64>,
    coef0: f64,
    c: Option<f64>,
    nu: Option<f64>,
    epsilon: Option<f64>,
    tolerance: f64,
    memory: usize,
    shrinking: bool,
    max_iterations: Option<u64>,
    seed: u64,
    solver: String,
    loss: String,
    multiclass: String,
    has_bias: bool,
    penalty: String,
    has_probabilities: bool,
    assumes_psd: bool,
}

impl Settings {
    pub fn kernel(&self, function: Option<&BlockFunction>) -> PyResult<Kernel> {
        let family = Family::from_name(&self.kernel).ok_or_else(|| unknown(&self.kernel))?;
        let gamma = self.gamma.map_or(Gamma::Auto, Gamma::Value);
        let named = || Kernel::from_family(family, gamma, self.degree, self.coef0);
        let kernel = function.map_or_else(named, BlockFunction::kernel);
        Ok(if self.assumes_psd { kernel.assume_positive_semidefinite() } else { kernel })
    }

    pub fn trainer(&self, function: Option<&BlockFunction>) -> PyResult<Trainer> {
        let kinds = [Kind::Svc, Kind::NuSvc, Kind::Svr, Kind::NuSvr, Kind::OneClass];
        let solvers = [Solver::Auto, Solver::Newton, Solver::Coordinate];
        let schemes = [Multiclass::OneVsOne, Multiclass::OneVsRest];
        let kind = find_by_name(&self.kind, kinds, Kind::name)?;
        let solver = find_by_name(&self.solver, solvers, Solver::name)?;
        let loss = find_by_name(&self.loss, [Loss::Hinge, Loss::SquaredHinge], Loss::name)?;
        let svc = (Svc::new().solver(solver).loss(loss).bias(self.has_bias))
            .penalty(find_by_name(&self.penalty, [Penalty::L2, Penalty::L1], Penalty::name)?)
            .multiclass(find_by_name(&self.multiclass, schemes, Multiclass::name)?);
        let svr = Svr::new().solver(solver).loss(loss).bias(self.has_bias);
        Ok(configure!(Trainer::new(kind, (svc, svr), self.c, self.nu, self.epsilon), |estimator| {
            (self.max_iterations.into_iter())
                .fold(estimator, |estimator, limit| estimator.max_iterations(limit))
                .kernel(self.kernel(function)?)
                .probabilities(self.has_probabilities)
                .tolerance(self.tolerance)
                .memory(self.memory)
                .shrinking(self.shrinking)
                .seed(self.seed)
                .accept_unfinished(true)
        }))
    }
}

/// Each kernel's name, and whether it has a γ.
#[pyfunction]
pub fn kernels() -> Vec<(&'static str, bool)> {
    Family::named().map(|family| (family.name(), family.has_gamma())).collect()
}

pub fn find_by_name<T: Copy, const N: usize>(
    name: &str,
    choices: [T; N],
    name_of: fn(T) -> &'static str,
) -> PyResult<T> {
    choices.into_iter().find(|&choice| name_of(choice) == name).ok_or_else(|| unknown(name))
}

fn unknown(name: &str) -> PyErr {
    PyValueError::new_err(format!("there is no setting {name:?}"))
}
