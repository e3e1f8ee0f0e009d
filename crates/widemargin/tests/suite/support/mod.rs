//! What several test modules share.

pub mod checks;
pub mod exact;
