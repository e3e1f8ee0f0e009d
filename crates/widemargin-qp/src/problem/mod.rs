pub(crate) mod audit;
pub(crate) mod definition;
pub(crate) mod iterate;
pub(crate) mod matrix;
