"""Writes ONNX graphs operator by operator, and joins graphs from other converters into them."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper

from catchsort.core.session import open_session
from catchsort.core.types import Floats
from catchsort.model.spec import INPUT, InputSpec
from catchsort_export.stamp import IR_VERSION, OPSET

Operand = str | float | Sequence[int] | Floats
"""A value's name, or a constant: integers in a list or array become int64 and all else float32."""
BATCH = 8


class Graph:
    """A graph under construction, from one input with a row for each animal."""

    def __init__(self, row: InputSpec | int) -> None:
        """`row` is the number of floats in a row, or the pixels that it holds."""
        if isinstance(row, int):
            self._input = helper.make_tensor_value_info(INPUT, onnx.TensorProto.FLOAT, ["rows", row])
        else:
            shape: list[str | int] = ["rows", row.height, row.width, 3]
            self._input = helper.make_tensor_value_info(INPUT, onnx.TensorProto.UINT8, shape)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._opsets = {"": OPSET}

    def op(self, kind: str, *operands: Operand, output: int = 0, **attributes: object) -> str:
        """Adds an operator and returns the name of its last output, which is number `output`."""
        name = f"{kind}_{len(self._nodes)}"
        outputs = [f"{name}_{index}" for index in range(output + 1)]
        inputs = [self._named(operand) for operand in operands]
        self._nodes.append(helper.make_node(kind, inputs, outputs, name, **attributes))  # type: ignore[arg-type]
        return outputs[-1]

    def include(self, model: onnx.ModelProto, source: str) -> dict[str, str]:
        """Runs another graph on `source`. Returns the names that its outputs have here."""
        prefix = f"part{len(self._nodes)}/"
        part = compose.add_prefix_graph(model.graph, prefix)
        for node in part.node:
            node.input[:] = [source if name == part.input[0].name else name for name in node.input]
        self._nodes += part.node
        self._constants += part.initializer
        self._opsets |= {opset.domain: opset.version for opset in model.opset_import if opset.domain}
        return {output.name.removeprefix(prefix): output.name for output in part.output}

    def model(self, outputs: Mapping[str, str], ranks: Mapping[str, int] | None = None) -> onnx.ModelProto:
        """The finished graph. Each output is a matrix unless `ranks` says otherwise."""
        nodes = [
            helper.make_node("Identity", [value], [name], f"{name}_out") for name, value in outputs.items()
        ]
        infos = [
            helper.make_tensor_value_info(
                name, onnx.TensorProto.FLOAT, ["rows", None][: (ranks or {}).get(name, 2)]
            )
            for name in outputs
        ]
        graph = helper.make_graph([*self._nodes, *nodes], "catchsort", [self._input], infos, self._constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in self._opsets.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def _named(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        array = array.astype(np.int64 if array.dtype.kind == "i" and array.ndim else np.float32)
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return str(self._constants[-1].name)


def run_graph(model: onnx.ModelProto, rows: Floats, output: str, threads: int = 1) -> Floats:
    """One output for every row."""
    session = open_session(model.SerializeToString(), threads=threads)
    step = BATCH if rows.ndim > 2 else 32 * BATCH
    batches = (rows[start : start + step] for start in range(0, len(rows), step))
    return np.concatenate([session.run([output], {INPUT: batch})[0] for batch in batches])
