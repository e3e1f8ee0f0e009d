//! Our own model files, which `docs/model-format.md` specifies.

mod columns;
mod container;
mod description;
mod tensors;

pub(crate) use self::description::{read, write};
