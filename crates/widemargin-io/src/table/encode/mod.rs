pub(super) mod features;
pub(super) mod warnings;
