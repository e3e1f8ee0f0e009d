//! Finishes a problem with thousands of free variables, on which steps in small blocks would crawl.

mod iteration;
mod stages;

pub(crate) use stages::solve;
