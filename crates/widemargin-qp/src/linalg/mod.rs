pub(crate) mod cholesky;
