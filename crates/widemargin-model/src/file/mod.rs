//! Model files, ours and LIBSVM's, and the safe writing of any file.

pub(crate) mod atomic_write;
pub(crate) mod libsvm;
pub(crate) mod native;
pub(crate) mod validation;

use widemargin_kernel::Kernel;

use crate::parts::trained::Trained;
use crate::{Error, Label};

/// Reads either format. Only a classifier has labels.
pub(crate) fn read(bytes: &[u8], custom: Option<Kernel>) -> Result<(Vec<Label>, Trained), Error> {
    if libsvm::is_model(bytes) {
        Error::refuse([(custom.is_some(), "a model of LIBSVM's has no custom kernel")])?;
        return libsvm::read(bytes);
    }
    native::read(bytes, custom)
}
