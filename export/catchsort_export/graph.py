"""An ONNX graph that is easy to build, to ask questions of and to edit."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, compose, helper, numpy_helper

from catchsort.core.system.session import open_session
from catchsort.core.types import Floats
from catchsort.model.spec import INPUT, InputSpec
from catchsort_export.stamp import IR_VERSION, OPSET

Operand = str | float | Sequence[int] | Floats
"""A tensor's name, or a constant: integers in a list or array become int64 and all else float32."""
BATCH = 8


class Graph:
    """A copy of a model's graph, with its constants as arrays. Tensors are known by name."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self.nodes = [NodeProto.FromString(node.SerializeToString()) for node in model.graph.node]
        self.outputs = [output.name for output in model.graph.output]
        self._opsets = {opset.domain: opset.version for opset in model.opset_import}
        self.input_shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
        self.reindex()

    @classmethod
    def empty(cls, row: InputSpec | int) -> "Graph":
        """A graph to build on. `row` is the number of floats in a row of its input, or the pixels in one."""
        if isinstance(row, int):
            source = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["rows", row])
        else:
            source = helper.make_tensor_value_info(
                INPUT, TensorProto.UINT8, ["rows", row.height, row.width, 3]
            )
        graph = helper.make_graph([], "catchsort", [source], [])
        return cls(helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)]))

    def op(
        self, kind: str, *operands: Operand, name: str | None = None, output: int = 0, **attributes: Any
    ) -> str:
        """Appends an operator, and returns the name of its last output, which is number `output`."""
        outputs = [name] if name else [f"{kind}_{len(self.nodes)}_{index}" for index in range(output + 1)]
        inputs = [self._named(operand, f"{outputs[0]}/{index}") for index, operand in enumerate(operands)]
        self.nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs[-1]

    def include(self, model: onnx.ModelProto, source: str) -> dict[str, str]:
        """Runs another graph on `source`. Returns the names that its outputs have here."""
        prefix = f"part{len(self.nodes)}/"
        part = Graph(compose.add_prefix(model, prefix))
        part.rename(prefix + model.graph.input[0].name, source)
        self.nodes += part.nodes
        self.constants |= part.constants
        self._opsets = part._opsets | self._opsets
        return {name.removeprefix(prefix): name for name in part.outputs}

    def finish(self, outputs: Mapping[str, str], flat: Collection[str] = ()) -> onnx.ModelProto:
        """The model with these tensors as its outputs, by name. Each is a matrix unless it is `flat`."""
        for name, tensor in outputs.items():
            self.op("Identity", tensor, name=name)
            shape = ["rows"] if name in flat else ["rows", None]
            self._model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return self.to_model()

    def rename(self, old: str, new: str) -> None:
        for node in self.nodes:
            for names in (node.input, node.output):
                names[:] = [new if name == old else name for name in names]

    def reindex(self) -> None:
        self.producer = {name: node for node in self.nodes for name in node.output}
        self.consumers: dict[str, list[NodeProto]] = defaultdict(list)
        for node in self.nodes:
            for name in node.input:
                self.consumers[name].append(node)

    def sole_consumer(self, tensor: str) -> NodeProto | None:
        consumers = self.consumers[tensor]
        return consumers[0] if len(consumers) == 1 and tensor not in self.outputs else None

    def add_constant(self, name: str, value: Any, dtype: Any = np.float32) -> str:
        self.constants[name] = np.asarray(value, dtype)
        return name

    def set_input(self, node: NodeProto, index: int, value: Floats) -> None:
        """Give a node a constant of its own: exporters share equal ones between nodes."""
        node.input.extend([""] * (index + 1 - len(node.input)))
        node.input[index] = self.add_constant(f"{node.output[0]}/{index}", value)

    def ceiling(self, node: NodeProto) -> float | None:
        """The upper bound of a ReLU or a ReLU6; None for any other node."""
        if node.op_type == "Relu":
            return np.inf
        bounds = [self.constants.get(name) for name in node.input[1:]]
        if node.op_type == "Clip" and len(bounds) == 2 and bounds[0] == 0 and bounds[1] is not None:
            return float(bounds[1])
        return None

    def to_model(self, probes: list[str] | None = None) -> onnx.ModelProto:
        """The graph without what it no longer needs. `probes` are tensors to output in place of its own."""
        outputs = self._model.graph.output
        wanted = (
            list(outputs)
            if probes is None
            else [helper.make_empty_tensor_value_info(name) for name in probes]
        )
        names = {output.name for output in wanted}
        nodes = self.needed_for(names)
        needed = names.union(*(node.input for node in nodes))
        constants = [
            numpy_helper.from_array(value, name) for name, value in self.constants.items() if name in needed
        ]
        graph = helper.make_graph(nodes, "catchsort", self._model.graph.input, wanted, constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in self._opsets.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def needed_for(self, tensors: set[str]) -> list[NodeProto]:
        needed, nodes = set(tensors), []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        return nodes[::-1]

    def _named(self, operand: Operand, name: str) -> str:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        return self.add_constant(
            name, array, np.int64 if array.dtype.kind == "i" and array.ndim else np.float32
        )


def attribute(node: NodeProto, name: str, default: Any) -> Any:
    return next((helper.get_attribute_value(item) for item in node.attribute if item.name == name), default)


def run_graph(model: onnx.ModelProto, rows: Floats, output: str, threads: int = 1) -> Floats:
    """One output for every row."""
    session = open_session(model.SerializeToString(), threads=threads)
    step = BATCH if rows.ndim > 2 else 32 * BATCH
    batches = (rows[start : start + step] for start in range(0, len(rows), step))
    return np.concatenate([session.run([output], {INPUT: batch})[0] for batch in batches])
