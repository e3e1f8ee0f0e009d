//! The facade's tests, in one binary so that they link once.

mod agreement;
mod classification;
mod files;
mod hard_margin;
mod invariance;
mod limits;
mod optimality;
mod oracle;
#[cfg(feature = "io")]
mod real_data;
#[cfg(feature = "io")]
mod real_linear;
mod streaming;
mod textbook;
