//! Model files. `docs/model-format.md` is the specification.

mod container;
mod description;
mod tensors;

use std::collections::BTreeSet;
use std::path::Path;

use widemargin_kernel::Kernel;

use self::container::{Reader, Writer};
use self::description::Description;
use crate::classifier::Model;
use crate::{Classifier, Destination, Error, Label};

fn corrupt(what: impl ToString) -> Error {
    Error::Corrupt(what.to_string())
}

fn require(holds: bool, what: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(corrupt(what)) }
}

impl<L: Clone + TryInto<Label>> Classifier<L> {
    /// Writes a model file, whole or not at all. A custom kernel is recorded only as being one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Destination::new(path)?.write(&self.to_bytes()?)
    }

    /// The bytes of a model file. The same model always gives the same bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let labels: Option<Vec<Label>> =
            self.classes.iter().map(|class| class.clone().try_into().ok()).collect();
        let labels = labels.filter(|labels| are_distinct(labels));
        let labels = labels.ok_or_else(|| {
            Error::Label(
                "the labels do not convert to distinct 64-bit integers, texts or booleans".into(),
            )
        })?;
        let mut writer = Writer::default();
        tensors::write(&self.model, &mut writer);
        writer.finish(&Description::new(&self.model, &labels))
    }
}

impl<L: Ord + TryFrom<Label>> Classifier<L> {
    /// Reads a model file, checks it, and converts its labels to `L`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_bytes(&read(path.as_ref())?)
    }

    /// Reads a model that was trained with a custom kernel, which must be given again.
    pub fn load_with_kernel(path: impl AsRef<Path>, kernel: Kernel) -> Result<Self, Error> {
        Self::from_bytes_with_kernel(&read(path.as_ref())?, kernel)
    }

    /// Like [`load`](Self::load), from the bytes of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::convert(decode(bytes, None)?)
    }

    /// Like [`load_with_kernel`](Self::load_with_kernel), from the bytes of a file.
    pub fn from_bytes_with_kernel(bytes: &[u8], kernel: Kernel) -> Result<Self, Error> {
        Self::convert(decode(bytes, Some(kernel))?)
    }

    fn convert(Classifier { classes, model }: Classifier<Label>) -> Result<Self, Error> {
        let convert =
            |label: &Label| L::try_from(label.clone()).map_err(|_| label.does_not_convert::<L>());
        let classes: Vec<L> = classes.iter().map(convert).collect::<Result<_, _>>()?;
        if !are_distinct(&classes) {
            return Err(Error::Label("two of the model's labels convert to the same value".into()));
        }
        Ok(Self { classes, model })
    }
}

fn are_distinct<L: Ord>(labels: &[L]) -> bool {
    labels.iter().collect::<BTreeSet<_>>().len() == labels.len()
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    std::fs::read(path).map_err(|cause| Error::Io { path: path.to_owned(), cause })
}

fn decode(bytes: &[u8], custom: Option<Kernel>) -> Result<Classifier<Label>, Error> {
    let (reader, description) = Reader::open(bytes)?;
    let (classes, kernel, multiclass) =
        (description.classes()?, description.kernel(custom)?, description.multiclass()?);
    let fits = tensors::read_fits(&reader)?;
    let sides = multiclass.sides(classes.len());
    require(sides.len() == fits.len(), "the number of machines does not fit the classes")?;
    let support =
        tensors::read_support(&reader, description.features, fits.len(), kernel.family())?;
    let (objective, tolerance, index_base) =
        (description.objective()?, description.tolerance, description.index_base()?);
    require(tolerance > 0.0, "the tolerance is not positive")?;
    Ok(Classifier {
        classes,
        model: Model { kernel, objective, tolerance, multiclass, index_base, support, sides, fits },
    })
}

#[cfg(feature = "serde")]
mod as_bytes {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    use crate::{Classifier, Label};

    impl<L: Clone + TryInto<Label>> Serialize for Classifier<L> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_bytes(&self.to_bytes().map_err(ser::Error::custom)?)
        }
    }

    impl<'de, L: Ord + TryFrom<Label>> Deserialize<'de> for Classifier<L> {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            Self::from_bytes(&serde_bytes::ByteBuf::deserialize(deserializer)?)
                .map_err(de::Error::custom)
        }
    }
}
