pub(crate) mod cache;
pub(crate) mod source;
pub(crate) mod workspace;
