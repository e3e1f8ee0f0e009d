pub(crate) mod descent;
pub(crate) mod schedule;

pub(crate) use descent::solve;
