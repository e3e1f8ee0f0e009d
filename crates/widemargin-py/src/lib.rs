//! `widemargin._native`: runs the library on NumPy's own memory, without holding the GIL. All that
//! is specific to scikit-learn is in the Python package, where `_native.pyi` types this module.

mod block_kernel;
mod columns;
mod error;
mod input;
mod label;
mod model;
mod search;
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
    use crate::search::{Climb, cross_validate, usual_gamma};
    #[pymodule_export]
    use crate::settings::kernels;
    #[pymodule_export]
    use crate::training::{check, fit};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const USUAL_C: &[f64] = &Grid::USUAL_C;
}
