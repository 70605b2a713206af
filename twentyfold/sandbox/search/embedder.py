"""Sentence embeddings on onnxruntime."""

import hashlib
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from twentyfold.store.files import cache_folder, replacing

MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model.onnx", "tokenizer.json")
_WINDOW, _OVERLAP = 256, 32

Vectors = NDArray[np.float32]


class Embedder:
    def __init__(self) -> None:
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError as error:
            raise LookupError(
                f"{error.name} is not installed. Install Twentyfold with its `search` extra, "
                "or set suite.typesense."
            ) from None
        weights, vocabulary = map(_fetch, _FILES)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # There is already a worker on every core.
        self._model = onnxruntime.InferenceSession(str(weights), options)
        self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_WINDOW, stride=_OVERLAP)
        self._identity = f"{weights.resolve()} {weights.stat().st_size} {_WINDOW} {_OVERLAP}"
        self._query = lru_cache(maxsize=256)(lambda text: self._embed(text[:4000], 1)[0])
        self._article = lru_cache(maxsize=4096)(self._stored_or_embedded)

    def distance(self, query: str, article: str) -> float:
        """The cosine distance to the nearest window, as articles outgrow what the model reads."""
        return round(1 - float((self._article(article) @ self._query(query)).max()), 6)

    def _stored_or_embedded(self, text: str) -> Vectors:
        name = hashlib.sha256(f"{self._identity} {text}".encode()).hexdigest()
        path = cache_folder() / "embeddings" / f"{name}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.load(path)
        vectors = self._embed(text, None)
        with suppress(OSError), replacing(path) as file:
            np.save(file, vectors)
        return vectors

    def _embed(self, text: str, windows: int | None) -> Vectors:
        first = self._tokenizer.encode(text)
        vectors = []
        for window in [first, *first.overflowing][:windows]:
            ids = np.array([window.ids], dtype=np.int64)
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            mean = self._model.run(None, inputs)[0][0].mean(axis=0)
            vectors.append(mean / np.linalg.norm(mean))
        return np.array(vectors, dtype=np.float32)


def _fetch(name: str) -> Path:
    if folder := os.environ.get("TWENTYFOLD_EMBEDDING_MODEL"):
        return Path(folder, name)
    from huggingface_hub import hf_hub_download

    with suppress(OSError, ValueError):
        return Path(hf_hub_download(MODEL, name, local_files_only=True))
    try:
        return Path(hf_hub_download(MODEL, name))
    except Exception as error:
        raise LookupError(
            f"{MODEL} could not be downloaded ({type(error).__name__}). Put its "
            f"{' and '.join(_FILES)} in a folder and set TWENTYFOLD_EMBEDDING_MODEL to it."
        ) from None
