"""Distances between queries and articles. Each article is embedded once on a machine."""

import hashlib
from contextlib import suppress
from functools import lru_cache

import numpy as np

from twentyfold.files import cache_folder, replacing
from twentyfold.sandbox.search.models import E5Small, EmbeddingModel, MiniLM
from twentyfold.sandbox.search.onnx_graph import Array
from twentyfold.suite import SearchModel


class Embedder:
    def __init__(self, model: SearchModel) -> None:
        try:
            self._model: EmbeddingModel = MiniLM() if model == "minilm" else E5Small()
        except ImportError as error:
            extra = "minilm" if model == "minilm" else "search"
            raise LookupError(
                f"{error.name} is not installed. Install Twentyfold with its `{extra}` extra, "
                "or set suite.typesense."
            ) from None
        self._query = lru_cache(maxsize=256)(self._model.query)
        self._article = lru_cache(maxsize=4096)(self._stored_or_embedded)

    def distance(self, query: str, article: str) -> float:
        """The cosine distance to the nearest part of the article."""
        return round(1 - float((self._article(article) @ self._query(query)).max()), 6)

    def _stored_or_embedded(self, text: str) -> Array:
        name = hashlib.sha256(f"{self._model.identity} {text}".encode()).hexdigest()
        path = cache_folder() / "embeddings" / f"{name}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.load(path)
        vectors = self._model.article(text)
        with suppress(OSError), replacing(path) as file:
            np.save(file, vectors)
        return vectors
