"""A tiny real model file, for tests of everything that is not training."""

import numpy as np
import onnx.parser

from catchsort.core.types import LABELS
from catchsort.model.runtime import Model
from catchsort.model.spec import InputSpec, ModelSpec, Reference, TaskSpec
from catchsort.model.views.inputs import pack_rows
from catchsort_export.stamp import stamp

COLOURS = ("blue", "green", "red")
GRAPH = """
<ir_version: 10, opset_import: ["": 18]>
colour (uint8[N, 32, 32, 3] input) => (float[N] health, float[N] sex, float[N, 32, 32] evidence,
 float[N, 3] colours, float[N] clump)
<int64[2] area = {1, 2}, float[3] red = {0, -0.5, 0.5}, float[3] blue = {0.5, -0.5, 0}, float bias = {-3},
 float grain = {-12}, float gain = {0.2}, float[3] white = {0.1, 0.1, 0.1}, float bright = {-42}>
{
    pixels = Cast<to = 1>(input)
    redness = MatMul(pixels, red)
    blueness = MatMul(pixels, blue)
    mean_red = ReduceMean<keepdims = 0>(redness, area)
    mean_blue = ReduceMean<keepdims = 0>(blueness, area)
    sick = Add(mean_red, bias)
    female = Add(mean_blue, bias)
    local = Add(redness, grain)
    health = Sigmoid(sick)
    sex = Sigmoid(female)
    evidence = Sigmoid(local)
    mean = ReduceMean<keepdims = 0>(pixels, area)
    odds = Mul(mean, gain)
    colours = Softmax(odds)
    light = MatMul(mean, white)
    crowd = Add(light, bright)
    clump = Sigmoid(crowd)
}
"""


def colour_model(path, tasks=("health", "sex"), demo=False, **changes):
    """Red animals are sick, blue ones female, and green ones healthy males. `changes` override the spec.

    The further task `colour` is blue, green or red. With `guard_limits`, a white animal is a clump.
    """
    graph = onnx.parser.parse_model(GRAPH)
    for names in (node.output for node in graph.graph.node if node.output == ["colours"]):
        names[0] = graph.graph.output[3].name = "task/colour"
    scores = {"sensitivity": 0.9, "specificity": 0.9, "positives": 50, "negatives": 50}
    spec = ModelSpec(
        recipe="colour",
        input=InputSpec(width=32, height=32),
        tasks={
            task: TaskSpec(labels=LABELS.get(task, COLOURS), low=0.2, high=0.8, scores=scores)
            for task in tasks
        },
        demo=demo,
    )
    rows = np.broadcast_to(
        np.array([[0, 0, 200], [200, 0, 0]], np.uint8)[:, None, None], (2, 32, 32, 3)
    ).copy()
    outputs = Model(path, graph=stamp(graph, spec)).predict(rows).probability
    reference = Reference(
        inputs=pack_rows(rows),
        outputs={task: p.ravel().tolist() for task, p in outputs.items()},
        tolerance=0.05,
    )
    path.write_bytes(stamp(graph, spec.model_copy(update={"reference": reference, **changes})))
    return path
