//! The outer loop, which decomposes the problem into working sets, and the driver that runs it.

mod descent;
mod driver;
mod neighbourhoods;
mod rounds;
mod schedule;
mod shrinking;
mod small;
mod stall;
mod state;
mod stopping;
mod working_set;
