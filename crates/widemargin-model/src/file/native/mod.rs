//! Our own model files, which `docs/model-format.md` specifies.

mod container;
mod description;
mod schema;
mod tensors;

pub(crate) use self::description::{read, write};
