"""Lets skl2onnx convert our estimators, by copying the nodes of our own export into its graph.

The outputs are those that skl2onnx gives to scikit-learn's own estimators with `raw_scores=True`.
Its default swaps an SVC's two columns, so that a `OneVsRestClassifier` picks the worst class.
"""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import update_registered_converter
from skl2onnx._parse import _parse_sklearn_classifier
from skl2onnx.common.data_types import DoubleTensorType, Int64TensorType, StringTensorType
from sklearn.base import is_classifier, is_regressor

from ._estimators.base import Estimator
from ._search.base import Search

# Our nodes need this operator set, and mean the same in every later one.
OPERATOR_SET = 13
CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
    "raw_scores": [True, False],
}


def register(kind: type[Estimator | Search]) -> None:
    classifies = is_classifier(kind())
    update_registered_converter(
        kind,
        f"Widemargin{kind.__name__}",
        set_output_types,
        convert,
        parser=parse_classifier if classifies else None,
        options=CLASSIFIER_OPTIONS if classifies else None,
    )


def parse_classifier(scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None) -> Any:
    """As for scikit-learn's machines, only probabilities come as a dictionary for each row."""
    if not hasattr(model, "predict_proba"):
        scope.add_options(id(model), {"zipmap": False})
    return _parse_sklearn_classifier(scope, model, inputs, custom_parsers=custom_parsers)


def estimator_of(operator: Any) -> Any:
    model = operator.raw_operator
    return model._best() if isinstance(model, Search) else model


def is_double(operator: Any) -> bool:
    return isinstance(operator.inputs[0].type, DoubleTensorType)


def has_pair_values(estimator: Any) -> bool:
    return bool(getattr(estimator, "_votes", False) and estimator._has_pairwise_shape())


def set_output_types(operator: Any) -> None:
    estimator, rows = estimator_of(operator), operator.inputs[0].get_first_dimension()
    first, last = operator.outputs[0], operator.outputs[-1]
    last.type.shape = [rows, 1]
    if is_classifier(estimator):
        is_text = isinstance(estimator.classes_[0], str)
        first.type = (StringTensorType if is_text else Int64TensorType)([rows])
        # Whether a calibrated model gives its pairs' values depends on an option.
        last.type.shape[1] = None if has_pair_values(estimator) else len(estimator.classes_)
    elif not is_regressor(estimator):
        first.type = Int64TensorType([rows, 1])


def convert(scope: Any, operator: Any, container: Any) -> None:
    estimator = estimator_of(operator)
    if container.target_opset < OPERATOR_SET:
        raise ValueError(f"widemargin's estimators need a target_opset of at least {OPERATOR_SET}")
    scores = "machines" if has_pair_values(estimator) else "tie_broken"
    exported = estimator._model_to_save().to_onnx(not is_double(operator), scores)
    graph = onnx.load_from_string(exported).graph
    if any(it.type.tensor_type.elem_type == TensorProto.STRING for it in graph.input):
        raise ValueError("this model encodes its own text columns: use widemargin.to_onnx")
    prefix = scope.get_unique_variable_name("widemargin") + "_"
    add_prefix(graph, prefix)

    def add(kind: str, inputs: list[str], output: str | None = None, **attributes: Any) -> str:
        output = output or scope.get_unique_variable_name(kind)
        name = scope.get_unique_operator_name(kind)
        container.add_node(kind, inputs, [output], name=name, **attributes)
        return str(output)

    def one() -> str:
        return add("Constant", [], value=numpy_helper.from_array(np.array([1], np.int64)))

    # A data frame arrives as an input for each column.
    real = graph.input[0].type.tensor_type.elem_type
    inputs = operator.inputs
    if len(inputs) > 1 and hasattr(estimator, "_table"):
        by_name = {it.raw_name: it for it in inputs}
        inputs = [by_name[name] for name in estimator._table.find(list(by_name))]
    columns = [add("Cast", [it.full_name], to=real) for it in inputs]
    add("Concat", columns, graph.input[0].name, axis=1)
    for constant in graph.initializer:
        add("Constant", [], constant.name, value=constant)
    for node in graph.node:
        attributes = {it.name: helper.get_attribute_value(it) for it in node.attribute}
        name = scope.get_unique_operator_name(node.op_type)
        container.add_node(node.op_type, [*node.input], [*node.output], name=name, **attributes)

    first, last = operator.outputs[0].full_name, operator.outputs[-1].full_name
    if is_regressor(estimator):
        add("Unsqueeze", [f"{prefix}value", one()], first)
    elif not is_classifier(estimator):
        add("Unsqueeze", [f"{prefix}label", one()], first)
        add("Gather", [f"{prefix}scores", one()], last, axis=1)
    else:
        add("Identity", [f"{prefix}label"], first)
        options = container.get_options(operator.raw_operator, {"raw_scores": False})
        if hasattr(estimator, "predict_proba") and not options["raw_scores"]:
            add("Identity", [f"{prefix}probabilities"], last)
        else:
            # scikit-learn's value for a pair is positive for its first class.
            add("Neg" if has_pair_values(estimator) else "Identity", [f"{prefix}scores"], last)


def add_prefix(graph: onnx.GraphProto, prefix: str) -> None:
    """Renames every tensor, so that several of our estimators can share one graph."""
    for named in (*graph.input, *graph.output, *graph.initializer):
        named.name = prefix + named.name
    for node in graph.node:
        node.input[:] = [prefix + name for name in node.input]
        node.output[:] = [prefix + name for name in node.output]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                add_prefix(attribute.g, prefix)
