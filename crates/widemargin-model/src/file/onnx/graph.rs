//! Builds an ONNX graph: its names, constants, nodes, inputs and outputs.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use prost::Message;
use widemargin_core::memory;

use super::proto::{self, Attribute, DataType, Dimension, ValueInfo};
use crate::Error;

/// Every operator that is used means the same in all later sets, so the nodes also fit into a newer graph.
const OPERATOR_SET: i64 = 13;
/// The operators of classical machine learning, of which only `LabelEncoder` is used.
pub(super) const ML_DOMAIN: &str = "ai.onnx.ml";
const ML_OPERATOR_SET: i64 = 2;
/// The version of the file format that came with those sets.
const IR_VERSION: i64 = 7;
/// Protobuf's limit on a message.
const MAX_BYTES: u64 = i32::MAX as u64;

/// The type of a graph's real numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    /// ONNX's `DOUBLE`.
    F64,
    /// ONNX's `FLOAT`.
    F32,
}

/// An input, a constant or a node's output.
#[derive(Clone, Copy)]
pub(super) struct Tensor<'g> {
    pub(super) graph: &'g Graph,
    id: usize,
}

/// The main graph or, while one is being built, the body of a `Scan`.
#[derive(Default)]
struct Scope {
    graph: proto::Graph,
    /// The id of each constant that is a single number, by its encoding. Most are used many times.
    numbers: HashMap<Vec<u8>, usize>,
}

/// A graph under construction. Its methods take `&self`, so that formulas can nest.
pub(super) struct Graph {
    precision: Precision,
    scope: RefCell<Scope>,
    /// Each tensor's name, by its id.
    names: RefCell<Vec<String>>,
    taken: RefCell<HashSet<String>>,
    has_overflowed: Cell<bool>,
}

impl Graph {
    pub(super) fn new(precision: Precision) -> Self {
        let (scope, names, taken, has_overflowed) = Default::default();
        Self { precision, scope, names, taken, has_overflowed }
    }

    pub(super) fn real_type(&self) -> DataType {
        match self.precision {
            Precision::F64 => DataType::Double,
            Precision::F32 => DataType::Float,
        }
    }

    /// The value that a constant will have in the graph.
    pub(super) fn rounded(&self, value: f64) -> f64 {
        if self.precision == Precision::F32 { f64::from(value as f32) } else { value }
    }

    /// Fails, before they are allocated, unless a file and the memory can hold this many real constants.
    pub(super) fn require_room(&self, count: u64) -> Result<(), Error> {
        require_bytes(count.saturating_mul(if self.precision == Precision::F32 { 4 } else { 8 }))
    }

    /// A new tensor. If the name is empty or taken, it gets underscores until it is not.
    pub(super) fn named(&self, name: &str) -> Tensor<'_> {
        let (mut name, mut names) = (name.to_owned(), self.names.borrow_mut());
        while name.is_empty() || !self.taken.borrow_mut().insert(name.clone()) {
            name.push('_');
        }
        names.push(name);
        Tensor { graph: self, id: names.len() - 1 }
    }

    /// A new tensor whose name is of no interest to the user.
    pub(super) fn numbered(&self, stem: &str) -> Tensor<'_> {
        let number = self.names.borrow().len();
        self.named(&format!("{stem}_{number}"))
    }

    pub(super) fn add_node(
        &self,
        [domain, operator]: [&str; 2],
        inputs: &[Tensor<'_>],
        outputs: &[Tensor<'_>],
        attribute: Vec<Attribute>,
    ) {
        let [input, output] = [inputs, outputs].map(|all| all.iter().map(Tensor::name).collect());
        let (domain, op_type) = (domain.into(), operator.into());
        self.scope.borrow_mut().graph.node.push(proto::Node {
            input,
            output,
            op_type,
            attribute,
            domain,
        });
    }

    /// Applies a standard operator that has one output, and only integers for attributes.
    pub(super) fn apply(
        &self,
        operator: &str,
        inputs: &[Tensor<'_>],
        attributes: &[(&str, i64)],
    ) -> Tensor<'_> {
        let attributes = attributes.iter().map(|&(name, value)| Attribute::integer(name, value));
        let output = self.numbered(operator);
        self.add_node(["", operator], inputs, &[output], attributes.collect());
        output
    }

    pub(super) fn declare_input(&self, tensor: Tensor<'_>, kind: DataType, shape: Vec<Dimension>) {
        self.scope.borrow_mut().graph.input.push(ValueInfo::new(tensor.name(), kind, shape));
    }

    pub(super) fn declare_output(&self, tensor: Tensor<'_>, kind: DataType, shape: Vec<Dimension>) {
        self.scope.borrow_mut().graph.output.push(ValueInfo::new(tensor.name(), kind, shape));
    }

    /// Collects what `build` adds in a graph of its own.
    pub(super) fn subgraph<T>(&self, name: &str, build: impl FnOnce() -> T) -> (proto::Graph, T) {
        let (outer, result) = (self.scope.take(), build());
        (proto::Graph { name: name.into(), ..self.scope.replace(outer).graph }, result)
    }

    fn constant(&self, kind: DataType, shape: &[usize], data: proto::Tensor) -> Tensor<'_> {
        let dims = shape.iter().map(|&len| len as i64).collect();
        let data = proto::Tensor { data_type: kind as i32, dims, ..data };
        let key = shape.iter().all(|&len| len == 1).then(|| data.encode_to_vec());
        let mut scope = self.scope.borrow_mut();
        if let Some(&id) = key.as_ref().and_then(|key| scope.numbers.get(key)) {
            return Tensor { graph: self, id };
        }
        let tensor = self.numbered("constant");
        scope.numbers.extend(key.map(|key| (key, tensor.id)));
        scope.graph.initializer.push(proto::Tensor { name: tensor.name(), ..data });
        tensor
    }

    fn reals(&self, shape: &[usize], values: impl Iterator<Item = f64>) -> Tensor<'_> {
        let raw_data = match self.precision {
            Precision::F64 => values.flat_map(f64::to_le_bytes).collect(),
            Precision::F32 => values.flat_map(|value| self.narrow(value).to_le_bytes()).collect(),
        };
        self.constant(self.real_type(), shape, proto::Tensor { raw_data, ..Default::default() })
    }

    fn narrow(&self, value: f64) -> f32 {
        if (value as f32).is_infinite() {
            self.has_overflowed.set(true);
        }
        value as f32
    }

    pub(super) fn scalar(&self, value: f64) -> Tensor<'_> {
        self.reals(&[], [value].into_iter())
    }

    pub(super) fn vector(&self, values: impl ExactSizeIterator<Item = f64>) -> Tensor<'_> {
        self.reals(&[values.len()], values)
    }

    pub(super) fn matrix(
        &self,
        [rows, columns]: [usize; 2],
        entry: impl Fn(usize, usize) -> f64,
    ) -> Tensor<'_> {
        self.reals(&[rows, columns], (0..rows * columns).map(|k| entry(k / columns, k % columns)))
    }

    pub(super) fn integers(&self, values: impl IntoIterator<Item = i64>) -> Tensor<'_> {
        let raw_data: Vec<u8> = values.into_iter().flat_map(i64::to_le_bytes).collect();
        let len = raw_data.len() / size_of::<i64>();
        self.constant(DataType::Int64, &[len], proto::Tensor { raw_data, ..Default::default() })
    }

    pub(super) fn texts(&self, string_data: Vec<String>) -> Tensor<'_> {
        let len = string_data.len();
        self.constant(DataType::String, &[len], proto::Tensor { string_data, ..Default::default() })
    }

    /// The bytes of the file.
    pub(super) fn finish(self, metadata_props: Vec<proto::Entry>) -> Result<Vec<u8>, Error> {
        if self.has_overflowed.get() {
            return Err(Error::Onnx("one of its numbers is beyond the range of f32".into()));
        }
        let graph = proto::Graph { name: "widemargin".into(), ..self.scope.into_inner().graph };
        let set = |domain: &str, version| proto::OperatorSet { domain: domain.into(), version };
        let mut opset_import = vec![set("", OPERATOR_SET)];
        if graph.node.iter().any(|node| node.domain == ML_DOMAIN) {
            opset_import.push(set(ML_DOMAIN, ML_OPERATOR_SET));
        }
        let model = proto::Model {
            ir_version: IR_VERSION,
            producer_name: "widemargin".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph,
            opset_import,
            metadata_props,
        };
        require_bytes(model.encoded_len() as u64)?;
        Ok(model.encode_to_vec())
    }
}

impl Tensor<'_> {
    pub(super) fn name(&self) -> String {
        self.graph.names.borrow()[self.id].clone()
    }
}

fn require_bytes(bytes: u64) -> Result<(), Error> {
    if bytes <= MAX_BYTES {
        return Ok(memory::probe(bytes as usize)?);
    }
    let size = bytes as f64 / f64::from(1 << 30);
    Err(Error::Onnx(format!(
        "in dense form it takes {size:.1} GiB, and a file must be under 2 GiB"
    )))
}
