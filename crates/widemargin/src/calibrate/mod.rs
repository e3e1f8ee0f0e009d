//! Fits a model's probabilities to decision values, with one file for each kind of model.

mod density_marks;
mod laplace;
mod platt;

pub(crate) use density_marks::density_marks;
pub(crate) use laplace::laplace_scale;
pub(crate) use platt::fit_sigmoid;
