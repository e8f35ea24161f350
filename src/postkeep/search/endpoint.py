"""Text to vectors, by an OpenAI-compatible service (`POST /embeddings`). Its callers give it only redacted text.

Text goes straight to the configured address, through no proxy or redirect, and no error quotes the text or the answer.
"""

import os
from collections.abc import Sequence

import httpx2
import msgspec
import numpy as np

from postkeep.config import Embedding
from postkeep.errors import ModelError
from postkeep.search.encoders import pack

_BATCH = 32  # inputs a request; some servers take no more
_QUERY_SECONDS = 10


class _Item(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Answer(msgspec.Struct):
    data: list[_Item]


class Endpoint:
    probe = b""

    def __init__(self, settings: Embedding, url: str) -> None:
        self._settings = settings
        address = httpx2.URL(url)
        self._url = address.copy_with(
            path=(address.path.rstrip("/").removesuffix("/embeddings") or "/v1") + "/embeddings"
        )
        headers = {"Connection": "close"}
        if name := settings.api_key_env:
            key = os.environ.get(name, "").strip()
            if not (key and key.isascii() and key.isprintable()):
                raise ModelError(f"The variable {name} holds no key. Set it, or change api_key_env under [embedding].")
            headers["Authorization"] = f"Bearer {key}"
        self._client = httpx2.Client(trust_env=False, headers=headers)

    def passages(self, texts: Sequence[str], threads: int) -> list[bytes]:
        prefixed = [self._settings.passage_prefix + text for text in texts]
        batches = (prefixed[start : start + _BATCH] for start in range(0, len(texts), _BATCH))
        return [vector for batch in batches for vector in self._ask(batch, self._settings.timeout)]

    def query(self, text: str) -> bytes:
        return self._ask([self._settings.query_prefix + text], min(self._settings.timeout, _QUERY_SECONDS))[0]

    def _ask(self, texts: list[str], timeout: float) -> list[bytes]:
        try:
            response = self._client.post(
                self._url, json={"model": self._settings.model, "input": texts}, timeout=timeout
            )
        except httpx2.HTTPError as error:
            raise _refusal(f"gave no answer ({type(error).__name__})") from None
        if response.status_code != httpx2.codes.OK:
            raise _refusal(f"answered with HTTP status {response.status_code}")
        try:
            items = sorted(msgspec.json.decode(response.content, type=_Answer).data, key=lambda item: item.index)
            vectors = np.array([item.embedding for item in items])
        except (msgspec.DecodeError, ValueError):
            raise _refusal("answered with something that is not a list of vectors") from None
        if len(vectors) != len(texts) or not vectors.size:
            raise _refusal("did not answer with one vector for each text")
        return list(map(pack, vectors))


def _refusal(cause: str) -> ModelError:
    return ModelError(f"The embedding service {cause}. Check it, and `url` and `model` under [embedding].")
