pub(crate) mod descent;
pub(crate) mod shrinking;
pub(crate) mod stall;
pub(crate) mod stopping;
pub(crate) mod working_set;
