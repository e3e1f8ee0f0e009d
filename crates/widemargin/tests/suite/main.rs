//! The facade's tests, in one binary so that they link once.

mod classification;
mod files;
mod invariance;
mod limits;
mod optimality;
mod oracle;
#[cfg(feature = "io")]
mod real_data;
