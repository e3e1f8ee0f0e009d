//! `widemargin._native`: the facade, on NumPy's memory and without the GIL. Whatever is particular to
//! scikit-learn lives in the Python package, and `_native.pyi` describes this module to it.

mod error;
mod input;
mod model;
mod settings;
mod summary;
mod threads;
mod training;

#[pyo3::pymodule(name = "_native")]
mod native {
    use widemargin::Grid;

    #[pymodule_export]
    use crate::model::Model;
    #[pymodule_export]
    use crate::training::{check, cross_validate, fit};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const USUAL_C: &[f64] = &Grid::USUAL_C;
    #[pymodule_export]
    const USUAL_GAMMA: &[f64] = &Grid::USUAL_GAMMA;
}
