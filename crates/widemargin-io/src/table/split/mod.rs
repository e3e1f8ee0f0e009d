pub(super) mod records;
pub(super) mod text;
