"""Put together a small ONNX model, and run one on a single core."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

# Numbers from onnx.proto.
_FLOAT, _INT_ATTRIBUTE, _FLOAT_ATTRIBUTE, _EXTERNAL = 1, 2, 1, 1
_IR_VERSION, _OPSET = 8, 17
_RUNTIMES_OWN = "com.microsoft"


def session(model: Path | bytes, weights: Mapping[str, Array] | None = None) -> Any:
    # Its official builds report to their maker unless this is set before they are loaded.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # There is already a worker on every core.
    if weights:
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in weights.values()]
        options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class Graph:
    """A model from one array to another. Values are known by their names."""

    INPUT = "input"

    def __init__(self) -> None:
        self._nodes: list[bytes] = []
        self._weights: dict[str, Array] = {}

    def add(
        self, operator: str, *inputs: str | Array, fused: bool = False, **attributes: float
    ) -> str:
        """The name of the result. A `fused` operator is ONNX Runtime's own."""
        output = f"value {len(self._nodes)}"
        names = [each if isinstance(each, str) else self._weight(each) for each in inputs]
        node = [_field(1, name) for name in names] + [_field(2, output), _field(4, operator)]
        node += [_field(5, _attribute(name, value)) for name, value in attributes.items()]
        self._nodes.append(b"".join(node) + _field(7, _RUNTIMES_OWN if fused else ""))
        return output

    def session(self, output: str) -> Any:
        floats = _field(2, _field(1, _field(1, _FLOAT)))
        graph = [_field(1, node) for node in self._nodes] + [_field(2, "graph")]
        graph += [_field(5, _tensor(name, array)) for name, array in self._weights.items()]
        graph += [
            _field(11, _field(1, self.INPUT) + floats),
            _field(12, _field(1, output) + floats),
        ]
        model = _field(1, _IR_VERSION) + _field(7, b"".join(graph)) + _field(8, _field(2, _OPSET))
        model += _field(8, _field(1, _RUNTIMES_OWN) + _field(2, 1))
        return session(model, self._weights)

    def _weight(self, array: Array) -> str:
        name = f"weight {len(self._weights)}"
        self._weights[name] = np.ascontiguousarray(array)
        return name


def _tensor(name: str, array: Array) -> bytes:
    """Only its shape. The session is handed the numbers."""
    shape = b"".join(_field(1, size) for size in array.shape)
    elsewhere = _field(13, _field(1, "location") + _field(2, name)) + _field(14, _EXTERNAL)
    return shape + _field(2, _FLOAT) + _field(8, name) + elsewhere


def _attribute(name: str, value: float) -> bytes:
    if isinstance(value, int):
        return _field(1, name) + _field(3, value) + _field(20, _INT_ATTRIBUTE)
    return _field(1, name) + _field(2, value) + _field(20, _FLOAT_ATTRIBUTE)


def _field(number: int, value: float | str | bytes) -> bytes:
    """Protocol Buffers' encoding, which spares users the large `onnx` package."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + np.array(value, "<f4").tobytes()
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
