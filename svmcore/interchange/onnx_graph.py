"""Writing an ONNX graph as nested calls: `graph("Add", graph("MatMul", rows, weights), bias)`."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Graph:
    """Collects nodes. An operand is the name of an earlier result, or a constant."""

    def __init__(self, prefix: str = "") -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self._prefix = prefix

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        result = f"{self._prefix}{operator}:{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, list(map(self.name, operands)), [result], **attributes))
        return result

    def name(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        name = f"{self._prefix}constant:{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(operand), name))
        return name

    def input(self, name: str, element: int, *shape: int | str) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def output(self, name: str, result: str, element: int, *shape: int | str) -> None:
        self.nodes.append(helper.make_node("Identity", [result], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, element, shape))

    def number(self, condition: str) -> str:
        return self("Cast", condition, to=TensorProto.DOUBLE)

    def finished(self, name: str) -> onnx.GraphProto:
        return helper.make_graph(self.nodes, name, self.inputs, self.outputs, self.constants)
