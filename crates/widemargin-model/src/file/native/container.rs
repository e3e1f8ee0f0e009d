//! The safetensors container: typed vectors, one description, a version and a checksum.

use std::collections::{BTreeMap, HashMap};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::Value;
use widemargin_core::memory::{self, OutOfMemory};

use crate::Error;
use crate::file::validation::{corrupt, require, require_some};

/// The latest format version. A model is written in the earliest that can hold it.
pub(super) const VERSION: u64 = 2;
/// The only key of the metadata. If there were several, their order would vary from one save to the next.
const KEY: &str = "widemargin";
const CHECKSUM: &str = "checksum";

/// A number as a tensor holds it, little-endian.
pub(super) trait Scalar: Copy {
    const DTYPE: Dtype;
    fn append_to(self, bytes: &mut Vec<u8>);
    fn read_all(bytes: &[u8]) -> Result<Vec<Self>, OutOfMemory>;
}

macro_rules! scalar {
    ($($type:ty = $dtype:ident),*) => {$(
        impl Scalar for $type {
            const DTYPE: Dtype = Dtype::$dtype;

            fn append_to(self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }

            fn read_all(bytes: &[u8]) -> Result<Vec<Self>, OutOfMemory> {
                memory::collect(bytes.as_chunks().0.iter().copied().map(Self::from_le_bytes))
            }
        }
    )*};
}
scalar!(u8 = U8, u32 = U32, u64 = U64, f64 = F64);

/// The CRC-32 of the description, and then of each other tensor's data in the order of their names.
fn checksum<'a>(description: &str, tensors: impl Iterator<Item = (&'a str, &'a [u8])>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(description.as_bytes());
    let by_name: BTreeMap<_, _> = tensors.filter(|&(name, _)| name != CHECKSUM).collect();
    by_name.values().for_each(|data| hasher.update(data));
    hasher.finalize()
}

#[derive(Default)]
pub(super) struct Writer {
    /// Each tensor's name, type, length and bytes.
    tensors: Vec<(String, Dtype, usize, Vec<u8>)>,
    /// A failed allocation in `add`, which [`finish`](Self::finish) reports.
    failure: Option<OutOfMemory>,
}

impl Writer {
    pub(super) fn add<T: Scalar>(&mut self, name: &str, values: impl ExactSizeIterator<Item = T>) {
        let len = values.len();
        let Ok(mut bytes) = memory::with_capacity(len * size_of::<T>()) else {
            self.failure = Some(OutOfMemory);
            return;
        };
        values.for_each(|value| value.append_to(&mut bytes));
        self.tensors.push((name.to_owned(), T::DTYPE, len, bytes));
    }

    pub(super) fn finish(mut self, description: &impl serde::Serialize) -> Result<Vec<u8>, Error> {
        let description = serde_json::to_string(description).map_err(corrupt)?;
        let named_data = self.tensors.iter().map(|(name, .., data)| (&name[..], &data[..]));
        self.add(CHECKSUM, [checksum(&description, named_data)].into_iter());
        self.failure.map_or(Ok(()), Err)?;
        let data: usize = self.tensors.iter().map(|(.., data)| data.len()).sum();
        // safetensors holds the escaped description twice: in its header, and in the output.
        memory::probe(data + 3 * description.len())?;
        let views = self.tensors.iter().map(|(name, dtype, len, data)| {
            TensorView::new(*dtype, vec![*len], data).map(|view| (name, view))
        });
        let views: Vec<_> = views.collect::<Result<_, _>>().map_err(corrupt)?;
        let metadata = HashMap::from([(KEY.to_owned(), description)]);
        safetensors::serialize(views, Some(metadata)).map_err(corrupt)
    }
}

pub(super) struct Reader<'a>(SafeTensors<'a>);

impl<'a> Reader<'a> {
    /// Checks the version and the checksum, and also returns the description's JSON.
    pub(super) fn open(bytes: &'a [u8]) -> Result<(Self, Value), Error> {
        let unreadable =
            "the file is cut short or damaged, or is neither widemargin's nor LIBSVM's";
        let no_container = |_| corrupt(unreadable);
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(no_container)?;
        let text = header.metadata().as_ref().and_then(|metadata| metadata.get(KEY));
        let text = require_some(text, "it is some other safetensors file")?;

        // The version comes first: a later one may lay out everything else differently.
        let json: Value = serde_json::from_str(text).map_err(corrupt)?;
        match json.get("format_version").and_then(Value::as_u64) {
            Some(1..=VERSION) => {}
            Some(version) if version > VERSION => return Err(Error::Version(version)),
            _ => return Err(corrupt("it has no valid format version")),
        }

        let reader = Self(SafeTensors::deserialize(bytes).map_err(no_container)?);
        let found = checksum(text, reader.0.iter().map(|(name, view)| (name, view.data())));
        let stored: Vec<u32> = reader.get(CHECKSUM)?;
        require(stored == [found], "its checksum does not match, so it is damaged")?;
        Ok((reader, json))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.tensor(name).is_ok()
    }

    pub(super) fn get<T: Scalar>(&self, name: &str) -> Result<Vec<T>, Error> {
        let view = self.0.tensor(name).ok();
        let view = view.filter(|view| view.dtype() == T::DTYPE && view.shape().len() == 1);
        let missing = || corrupt(format_args!("it has no vector `{name}` of {:?}", T::DTYPE));
        Ok(T::read_all(view.ok_or_else(missing)?.data())?)
    }
}
