//! The outer loop, which decomposes the problem into working sets, and the driver that runs it.

mod descent;
mod driver;
mod shrinking;
mod stall;
mod stopping;
mod working_set;
