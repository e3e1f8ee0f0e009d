//! Saving and loading, for each type of model.

use std::path::Path;

use widemargin_kernel::Kernel;

#[cfg(feature = "onnx")]
use crate::file::onnx;
use crate::file::{self, are_distinct, libsvm, native};
use crate::parts::Trained;
use crate::{Classifier, Destination, Detector, Error, Kind, Label, Model, Regressor};

/// Defines the methods that save a model, on a type that has the methods `labels` and `trained`.
macro_rules! writers {
    () => {
        /// Writes a model file atomically: a failure leaves any old file intact. Of a custom kernel, the file
        /// records only that there is one.
        pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
            Destination::new(path)?.write(&self.to_bytes()?)
        }

        /// The bytes of a model file. The same model always gives the same bytes.
        pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
            native::write(&self.labels()?, self.trained())
        }

        /// The text of a LIBSVM model file, with numbers that read back exactly.
        ///
        /// It holds no certificate, and is read back under [LIBSVM's rule](crate::Rule::Libsvm). A linear machine
        /// that keeps only `w` is written with `w` as its one support vector. A custom kernel, one-vs-rest and
        /// labels other than 32-bit integers give [`Error::Export`]. So does a scaling, which needs a
        /// [range file](Self::to_libsvm_with_range).
        pub fn to_libsvm(&self) -> Result<String, Error> {
            if self.scaling().is_some() {
                let reason = "it scales its features, so it needs a range file for svm-scale";
                return Err(Error::Export(reason.into()));
            }
            libsvm::write(&self.labels()?, self.trained())
        }

        /// For a model with a scaling: the text of a [LIBSVM model](Self::to_libsvm) that takes scaled rows, and
        /// that of the range file with which `svm-scale -r` scales them.
        pub fn to_libsvm_with_range(&self) -> Result<(String, String), Error> {
            let text = libsvm::write(&self.labels()?, self.trained())?;
            Ok((text, libsvm::write_range(self.trained())?))
        }

        /// The bytes of an ONNX file that predicts as this model does, in `f64`, from unscaled features or a table's
        /// columns. `docs/deploy.md` describes the graph. A custom kernel, or a size over 2 GiB, gives [`Error::Onnx`].
        #[cfg(feature = "onnx")]
        pub fn to_onnx(&self) -> Result<Vec<u8>, Error> {
            self.to_onnx_with(onnx::Precision::F64, onnx::Scores::OfRule)
        }

        /// Like [`to_onnx`](Self::to_onnx), but the graph takes, computes and gives `f32`.
        #[cfg(feature = "onnx")]
        pub fn to_onnx_f32(&self) -> Result<Vec<u8>, Error> {
            self.to_onnx_with(onnx::Precision::F32, onnx::Scores::OfRule)
        }

        #[cfg(feature = "onnx")]
        #[doc(hidden)]
        pub fn to_onnx_with(
            &self,
            precision: onnx::Precision,
            scores: onnx::Scores,
        ) -> Result<Vec<u8>, Error> {
            onnx::write(&self.labels()?, self.trained(), precision, scores)
        }
    };
}

/// Defines the functions that load a model, on a type that has the function `from_parts`.
macro_rules! readers {
    () => {
        /// Reads and validates a model file, in widemargin's format or LIBSVM's.
        pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
            Self::from_bytes(&read_bytes(path.as_ref())?)
        }

        /// Reads a model that was trained with a custom kernel, which must be given again.
        pub fn load_with_kernel(path: impl AsRef<Path>, kernel: Kernel) -> Result<Self, Error> {
            Self::from_bytes_with_kernel(&read_bytes(path.as_ref())?, kernel)
        }

        /// Like [`load`](Self::load), from the bytes of a file.
        pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
            Self::from_parts(file::read(bytes, None)?)
        }

        /// Like [`load_with_kernel`](Self::load_with_kernel), from the bytes of a file.
        pub fn from_bytes_with_kernel(bytes: &[u8], kernel: Kernel) -> Result<Self, Error> {
            Self::from_parts(file::read(bytes, Some(kernel))?)
        }
    };
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    std::fs::read(path).map_err(|cause| Error::Io { path: path.to_owned(), cause })
}

impl<L: Clone + TryInto<Label>> Classifier<L> {
    writers!();

    fn labels(&self) -> Result<Vec<Label>, Error> {
        let convert = |class: &L| class.clone().try_into().ok();
        let labels: Option<Vec<Label>> = self.classes.iter().map(convert).collect();
        let reason = "the labels do not convert to distinct 64-bit integers, texts or booleans";
        labels.filter(|labels| are_distinct(labels)).ok_or_else(|| Error::Label(reason.into()))
    }
}

/// Loading converts the stored labels to `L`.
impl<L: Ord + TryFrom<Label>> Classifier<L> {
    readers!();

    fn from_parts((labels, trained): (Vec<Label>, Trained)) -> Result<Self, Error> {
        if !trained.kind.is_classification() {
            return Err(Error::OtherKind(trained.kind));
        }
        let convert =
            |label: &Label| L::try_from(label.clone()).map_err(|_| label.conversion_error::<L>());
        let classes: Vec<L> = labels.iter().map(convert).collect::<Result<_, _>>()?;
        if !are_distinct(&classes) {
            return Err(Error::Label("two of the model's labels convert to the same value".into()));
        }
        Ok(Self::new(classes, trained))
    }
}

impl Model {
    writers!();
    readers!();

    fn labels(&self) -> Result<Vec<Label>, Error> {
        if let Self::Classifier(classifier) = self { classifier.labels() } else { Ok(Vec::new()) }
    }

    fn from_parts((labels, trained): (Vec<Label>, Trained)) -> Result<Self, Error> {
        Ok(match trained.kind {
            Kind::Svc | Kind::NuSvc => Self::Classifier(Classifier::new(labels, trained)),
            Kind::Svr | Kind::NuSvr => Self::Regressor(Regressor::new(trained)),
            Kind::OneClass => Self::Detector(Detector::new(trained)),
        })
    }
}

/// Defines saving and loading for the types that have no class labels.
macro_rules! without_labels {
    ($($type:ident),*) => {$(
        impl $type {
            writers!();
            readers!();

            fn labels(&self) -> Result<Vec<Label>, Error> {
                Ok(Vec::new())
            }

            fn from_parts(parts: (Vec<Label>, Trained)) -> Result<Self, Error> {
                match Model::from_parts(parts)? {
                    Model::$type(model) => Ok(model),
                    other => Err(Error::OtherKind(other.kind())),
                }
            }
        }
    )*};
}
without_labels!(Regressor, Detector);

/// Serialises a model as the bytes of its file.
#[cfg(feature = "serde")]
macro_rules! serde_as_bytes {
    ($($type:ident $(<$label:ident>)?),*) => {$(
        impl$(<$label: Clone + TryInto<Label>>)? serde::Serialize for $type$(<$label>)? {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_bytes(&self.to_bytes().map_err(serde::ser::Error::custom)?)
            }
        }

        impl<'de $(, $label: Ord + TryFrom<Label>)?> serde::Deserialize<'de> for $type$(<$label>)? {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let bytes: serde_bytes::ByteBuf = serde::Deserialize::deserialize(deserializer)?;
                Self::from_bytes(&bytes).map_err(serde::de::Error::custom)
            }
        }
    )*};
}
#[cfg(feature = "serde")]
serde_as_bytes!(Classifier<L>, Regressor, Detector, Model);
