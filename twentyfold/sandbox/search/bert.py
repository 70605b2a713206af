"""A BERT encoder in numpy, for a model that is published as safetensors only."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

_NORM_EPSILON = 1e-12
# Abramowitz and Stegun 7.1.26, highest power first: erf to within float32's own rounding.
_ERF_SCALE = 0.3275911
_ERF_TERMS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)


class Bert:
    def __init__(self, weights: Mapping[str, Array], heads: int) -> None:
        self._weights = weights
        self._heads = heads
        self._layers = sum(name.endswith(".intermediate.dense.weight") for name in weights)

    def encode(self, ids: Sequence[int]) -> Array:
        """The last layer's vector for each token of one unpadded text."""
        table = "embeddings.{}_embeddings.weight".format
        states = self._weights[table("word")][list(ids)] + self._weights[table("token_type")][0]
        states += self._weights[table("position")][: len(ids)]
        states = self._normed(states, "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            attended = self._attended(states, f"{layer}.attention.self")
            states = self._added(states, attended, f"{layer}.attention.output")
            wide = _gelu(self._dense(states, f"{layer}.intermediate.dense"))
            states = self._added(states, wide, f"{layer}.output")
        return states

    def _attended(self, states: Array, name: str) -> Array:
        query, key, value = (
            self._dense(states, f"{name}.{part}")
            .reshape(len(states), self._heads, -1)
            .transpose(1, 0, 2)
            for part in ("query", "key", "value")
        )
        scores = query * query.shape[-1] ** -0.5 @ key.transpose(0, 2, 1)
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = shares @ value / shares.sum(axis=-1, keepdims=True)
        return mixed.transpose(1, 0, 2).reshape(states.shape)

    def _added(self, states: Array, update: Array, name: str) -> Array:
        return self._normed(states + self._dense(update, f"{name}.dense"), name)

    def _dense(self, states: Array, name: str) -> Array:
        # For the few tokens of a query, this way round is about a third faster.
        return (self._weights[f"{name}.weight"] @ states.T).T + self._weights[f"{name}.bias"]

    def _normed(self, states: Array, name: str) -> Array:
        centred = states - states.mean(axis=-1, keepdims=True)
        spread = np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + _NORM_EPSILON)
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return centred / spread * scale + shift


def _gelu(values: Array) -> Array:
    size = np.abs(values)
    step = 1 / (1 + _ERF_SCALE * 0.5**0.5 * size)
    series = np.zeros_like(values)
    for term in _ERF_TERMS:
        series = (series + term) * step
    return np.maximum(values, 0) - size / 2 * series * np.exp(-size * size / 2)
