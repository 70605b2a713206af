"""A BERT encoder on ONNX Runtime, for a model that is published as safetensors only.

The runtime lays the weights out for multiplying once. Numpy would do so for every query, which
costs about as much as multiplying its few tokens.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from twentyfold.sandbox.search.onnx_graph import Array, Graph

_NORM_EPSILON = 1e-12


class Bert:
    def __init__(self, weights: Mapping[str, Array], heads: int) -> None:
        self._words, self._types, self._positions = (
            weights[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "token_type", "position")
        )
        graph = Graph()

        def norm(name: str) -> list[Array]:
            return [weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias")]

        def added(states: str, update: str, name: str) -> str:
            product = graph.add("MatMul", update, weights[f"{name}.dense.weight"].T)
            own = [*norm(name), weights[f"{name}.dense.bias"]]
            return graph.add(
                "SkipLayerNormalization", product, states, *own, fused=True, epsilon=_NORM_EPSILON
            )

        def attended(states: str, name: str) -> str:
            matrix, bias = (
                np.concatenate([weights[f"{name}.{of}.{part}"] for of in ("query", "key", "value")])
                for part in ("weight", "bias")
            )
            return graph.add("Attention", states, matrix.T, bias, fused=True, num_heads=heads)

        def widened(states: str, name: str) -> str:
            product = graph.add("MatMul", states, weights[f"{name}.weight"].T)
            return graph.add("BiasGelu", product, weights[f"{name}.bias"], fused=True)

        states = graph.add(
            "LayerNormalization", Graph.INPUT, *norm("embeddings"), epsilon=_NORM_EPSILON
        )
        layers = sum(name.endswith(".intermediate.dense.weight") for name in weights)
        for layer in (f"encoder.layer.{number}" for number in range(layers)):
            mixed = attended(states, f"{layer}.attention.self")
            states = added(states, mixed, f"{layer}.attention.output")
            states = added(
                states, widened(states, f"{layer}.intermediate.dense"), f"{layer}.output"
            )
        self._session = graph.session(states)

    def encode(self, ids: Sequence[int]) -> Array:
        """The last layer's vector for each token of one unpadded text."""
        embedded = self._words[list(ids)] + self._types[0] + self._positions[: len(ids)]
        states: Array = self._session.run(None, {Graph.INPUT: embedded[np.newaxis]})[0][0]
        return states
