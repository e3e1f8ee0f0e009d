//! The facade's tests, in one binary so that they link once.

mod agreement;
mod certificates;
mod classification;
mod evaluation;
mod families;
mod fast_paths;
#[path = "../file_editing/mod.rs"]
mod file_editing;
mod files;
mod formulations;
mod formulations_by_hand;
mod hard_fits;
mod hard_margin;
mod invariance;
mod libsvm;
mod limits;
mod linear_machines;
mod optimality;
mod probabilities;
mod quick_search;
#[cfg(feature = "io")]
mod real_data;
#[cfg(feature = "io")]
mod real_linear;
mod rounding;
mod scaling;
mod search;
mod streaming;
mod support;
mod textbook;
mod work;
