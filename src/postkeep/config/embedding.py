"""The model behind search by meaning."""

import math
from typing import Literal

from postkeep.config.section import Section, is_http


class Embedding(Section, frozen=True):
    model: str = "Xenova/all-MiniLM-L6-v2"
    """A Hugging Face name, or a folder that holds `tokenizer.json` and `file`. With `url`, the service's model."""
    file: str = "onnx/model_quantized.onnx"
    """The model's ONNX file."""
    pooling: Literal["mean", "first"] = "mean"
    """How the model's tokens become one vector. BGE models want `first`."""
    query_prefix: str = ""
    """Put before each query, for models that ask for it."""
    passage_prefix: str = ""
    """Put before each passage, for models that ask for it."""
    min_similarity: float = 0.25
    """In a hybrid search, the cosine from which a message with none of the words is shown."""
    url: str | None = None
    """An OpenAI-compatible service to use instead, such as `http://127.0.0.1:11434/v1`. It is sent redacted text."""
    api_key_env: str | None = None
    """The environment variable that holds the service's key."""
    timeout: float = 120.0
    """Seconds to wait for the service's answer on a batch of passages. A search waits 10 at most."""
    background: bool = True
    """Let `serve` download the model and embed new mail. When off, only `postkeep embed` does."""

    def __post_init__(self) -> None:
        if not self.model.strip():
            raise ValueError("model is empty: name one, or leave the key out")
        if self.url is not None and not is_http(self.url):
            raise ValueError('url is not an HTTP address: write it like "http://127.0.0.1:11434/v1"')
        if not 0 < self.timeout < math.inf:
            raise ValueError("timeout must be a number above 0")
        if not -1 <= self.min_similarity <= 1:
            raise ValueError("min_similarity must be from -1 to 1")
