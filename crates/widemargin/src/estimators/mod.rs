//! The public builders, which hold settings and start fits and searches.

mod grid_search;
mod linear;
pub(crate) mod one_class;
mod setters;
pub(crate) mod svc;
pub(crate) mod svr;
#[doc(hidden)]
pub(crate) mod trainer;
