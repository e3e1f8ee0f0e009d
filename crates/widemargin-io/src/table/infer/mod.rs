pub(super) mod dialect;
pub(super) mod header;
pub(super) mod headings;
pub(super) mod roles;
