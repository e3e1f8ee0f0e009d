//! The facade's tests, in one binary so that they link once.

mod agreement;
mod certificates;
mod classification;
mod exact;
mod family;
mod family_by_hand;
mod files;
mod hard_margin;
mod invariance;
mod libsvm;
mod limits;
mod optimality;
mod oracle;
mod probabilities;
#[cfg(feature = "io")]
mod real_data;
#[cfg(feature = "io")]
mod real_linear;
mod rounding;
mod scaling;
#[path = "../sealing/mod.rs"]
mod sealing;
mod search;
mod shortcuts;
mod streaming;
mod textbook;
