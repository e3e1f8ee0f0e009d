//! The tests of this crate, in one binary so that they link once. None of them trains a model.

mod prediction;
mod released;
