//! Makes model files that are wrong but have a valid checksum.

use std::collections::{BTreeMap, HashMap};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

type Tensors = BTreeMap<String, (Dtype, Vec<u8>)>;

/// A change to a file's JSON description and its tensors.
pub type Edit<'a> = dyn Fn(&mut serde_json::Value, &mut Tensors) + 'a;

/// Edits a file and recomputes its checksum, by the specification and with none of the library's code.
pub fn rewritten(bytes: &[u8], edit: &Edit<'_>) -> Vec<u8> {
    let header = SafeTensors::read_metadata(bytes).unwrap().1;
    let mut description =
        serde_json::from_str(&header.metadata().as_ref().unwrap()["widemargin"]).unwrap();
    let original = SafeTensors::deserialize(bytes).unwrap();
    let mut tensors: Tensors = original
        .iter()
        .map(|(name, view)| (name.into(), (view.dtype(), view.data().to_vec())))
        .collect();
    tensors.remove("checksum");
    edit(&mut description, &mut tensors);

    let description = description.to_string();
    let covered: Vec<u8> =
        description.bytes().chain(tensors.values().flat_map(|(_, data)| data.clone())).collect();
    tensors
        .insert("checksum".into(), (Dtype::U32, crc32fast::hash(&covered).to_le_bytes().to_vec()));
    let views = tensors.iter().map(|(name, (dtype, data))| {
        (name, TensorView::new(*dtype, vec![data.len() * 8 / dtype.bitsize()], data).unwrap())
    });
    safetensors::serialize(views, Some(HashMap::from([("widemargin".into(), description)])))
        .unwrap()
}
