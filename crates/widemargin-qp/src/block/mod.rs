pub(crate) mod free_set;
pub(crate) mod newton;
pub(crate) mod simd;
pub(crate) mod state;
