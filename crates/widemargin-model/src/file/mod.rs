//! Model files, in our format, LIBSVM's and ONNX, and the atomic writing of any file.

mod atomic_write;
pub(crate) mod libsvm;
pub(crate) mod native;
#[cfg(feature = "onnx")]
pub(crate) mod onnx;
mod validation;

pub use self::atomic_write::Destination;
pub(crate) use self::validation::are_distinct;
use crate::parts::Trained;
use crate::{Error, Kernel, Label};

/// Reads either format. The labels are empty unless the model is a classifier.
pub(crate) fn read(bytes: &[u8], custom: Option<Kernel>) -> Result<(Vec<Label>, Trained), Error> {
    if libsvm::is_model(bytes) {
        Error::refuse([(custom.is_some(), "a model of LIBSVM's has no custom kernel")])?;
        return libsvm::read(bytes);
    }
    native::read(bytes, custom)
}
