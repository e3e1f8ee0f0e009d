pub(crate) mod recheck;
pub(crate) mod symmetric_product;
