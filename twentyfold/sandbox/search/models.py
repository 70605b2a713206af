"""The embedding models of the embedded search. Each gives unit vectors."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np

from twentyfold.sandbox.search.bert import Bert
from twentyfold.sandbox.search.onnx_graph import Array, session


class EmbeddingModel(Protocol):
    identity: str
    """Changes whenever an article's vectors could."""

    def query(self, text: str) -> Array: ...

    def article(self, text: str) -> Array:
        """One vector for each part of the article that is searched."""
        ...


class E5Small:
    """As Typesense applies `ts/e5-small`: prefixes, the first 512 tokens, and their mean."""

    NAME = "intfloat/e5-small"
    _FOLDER = "TWENTYFOLD_E5_MODEL"
    _TOKENS, _HEADS = 512, 12
    _TYPESENSE_SAYS = ("phone", "Mobile Phone", 0.078531)

    def __init__(self) -> None:
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        weights, vocabulary = _files(self.NAME, self._FOLDER, "model.safetensors", "tokenizer.json")
        self._model = Bert(load_file(weights), self._HEADS)
        self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self.identity = f"{weights.resolve()} {weights.stat().st_size} {self._TOKENS}"
        # Its successor has files of the same names and sizes, and would pass for it in the pins.
        query, article, distance = self._TYPESENSE_SAYS
        if abs(1 - self.article(article)[0] @ self.query(query) - distance) > 1e-4:
            raise LookupError(
                f"the model in {weights.parent} is not {self.NAME}. "
                f"Set {self._FOLDER} to a folder with that model's files."
            )

    def query(self, text: str) -> Array:
        return self._embed(f"query: {text}")

    def article(self, text: str) -> Array:
        return self._embed(f"passage: {text}")[np.newaxis]

    def _embed(self, text: str) -> Array:
        # Typesense cuts after it adds the special tokens, so a long text loses its closing one.
        ids = self._tokenizer.encode(text).ids[: self._TOKENS]
        return _unit(self._model.encode(ids).mean(axis=0))


class MiniLM:
    """The model of the first release, which reads an article in overlapping windows."""

    NAME = "Xenova/all-MiniLM-L6-v2"
    _FOLDER = "TWENTYFOLD_EMBEDDING_MODEL"
    _WINDOW, _OVERLAP = 256, 32

    def __init__(self) -> None:
        from tokenizers import Tokenizer

        weights, vocabulary = _files(self.NAME, self._FOLDER, "onnx/model.onnx", "tokenizer.json")
        self._model = session(weights)
        self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._WINDOW, stride=self._OVERLAP)
        size = weights.stat().st_size
        self.identity = f"{weights.resolve()} {size} {self._WINDOW} {self._OVERLAP}"

    def query(self, text: str) -> Array:
        return self._embed(self._tokenizer.encode(text[:4000]).ids)

    def article(self, text: str) -> Array:
        first = self._tokenizer.encode(text)
        return np.array([self._embed(window.ids) for window in [first, *first.overflowing]])

    def _embed(self, tokens: list[int]) -> Array:
        ids = np.array([tokens], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return _unit(self._model.run(None, inputs)[0][0].mean(axis=0))


def _unit(vector: Array) -> Array:
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def _files(model: str, variable: str, *names: str) -> list[Path]:
    way_out = f"Put its {' and '.join(names)} in a folder and set {variable} to it."
    if folder := os.environ.get(variable):
        if absent := [name for name in names if not Path(folder, name).is_file()]:
            raise LookupError(f"{folder} has no {absent[0]} of {model}. {way_out}")
        return [Path(folder, name) for name in names]
    from huggingface_hub import hf_hub_download

    with suppress(OSError, ValueError):
        return [Path(hf_hub_download(model, name, local_files_only=True)) for name in names]
    try:
        return [Path(hf_hub_download(model, name)) for name in names]
    except Exception as error:
        cause = type(error).__name__
        raise LookupError(f"{model} could not be downloaded ({cause}). {way_out}") from None
