//! Turns the `Settings` of `_settings.py` into one of the library's estimators.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use widemargin::{Family, Gamma, Kernel, Loss, Multiclass, OneClass, Solver, Svc, Svr};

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
}

pub enum Trainer {
    Svc(Svc),
    Svr(Svr),
    OneClass(OneClass),
}

impl Settings {
    pub fn trainer(&self) -> PyResult<Trainer> {
        // The three estimators share these setters by name, but not through a trait.
        macro_rules! common {
            ($type:ty $(, $optional:ident)*) => {{
                let mut trainer = <$type>::new()
                    .kernel(self.kernel()?)
                    .tolerance(self.tolerance)
                    .memory(self.memory)
                    .shrinking(self.shrinking)
                    .seed(self.seed)
                    .accept_unfinished(true);
                $(if let Some(value) = self.$optional {
                    trainer = trainer.$optional(value);
                })*
                trainer
            }};
        }
        let solvers = [Solver::Auto, Solver::Newton, Solver::Coordinate];
        let schemes = [Multiclass::OneVsOne, Multiclass::OneVsRest];
        Ok(match self.kind.as_str() {
            "svc" | "nu_svc" => Trainer::Svc(
                common!(Svc, max_iterations, c, nu)
                    .solver(find_by_name(&self.solver, solvers, Solver::name)?)
                    .loss(find_by_name(&self.loss, [Loss::Hinge, Loss::SquaredHinge], Loss::name)?)
                    .multiclass(find_by_name(&self.multiclass, schemes, Multiclass::name)?)
                    .bias(self.has_bias),
            ),
            "svr" | "nu_svr" => Trainer::Svr(common!(Svr, max_iterations, c, nu, epsilon)),
            "one_class" => Trainer::OneClass(common!(OneClass, max_iterations, nu)),
            other => return Err(unknown(other)),
        })
    }

    fn kernel(&self) -> PyResult<Kernel> {
        let family = Family::from_name(&self.kernel).ok_or_else(|| unknown(&self.kernel))?;
        let gamma = self.gamma.map_or(Gamma::Auto, Gamma::Value);
        Ok(Kernel::from_family(family, gamma, self.degree, self.coef0))
    }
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
