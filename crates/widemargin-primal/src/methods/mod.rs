pub(crate) mod coordinate;
pub(crate) mod newton;
pub(crate) mod rescale;
pub(crate) mod stall;
pub(crate) mod subgradient;
