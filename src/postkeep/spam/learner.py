"""A trained learner: four linear models, one for each view of a message, whose scores are averaged.

A snapshot never changes, and holds only numbers indexed by hashes: no mail text can be read from it. Scores of one
snapshot are comparable across messages: about -1 for typical good mail and +1 for typical spam.
"""

import numpy as np
import zstandard
from numpy.typing import NDArray

from postkeep.spam.features import SLOTS, VIEW_STARTS, Slots, features, word_slots

Floats = NDArray[np.float32]

# What a message says outlasts how it travelled: routes and mail programs change from one year to the next.
SHARES = np.array([0.25, 0.35, 0.22, 0.18], np.float32)
DAMPING = 10.0  # added to a view's squared length, so that a few words alone cannot give a strong score


class Learner:
    def __init__(self, table: Floats, threshold: float) -> None:
        """`table` has a row a slot: the slot's weight, and what it adds to its view's squared length."""
        self._table = table
        self.threshold = threshold

    def score(self, raw: bytes) -> float:
        return float(self.by_view(features(raw)).sum())

    def by_view(self, slots: Slots) -> Floats:
        """What each view adds to the score."""
        sums = np.add.reduceat(self._table.take(slots, axis=0), slots.searchsorted(VIEW_STARTS))
        return (SHARES * sums[:, 0] / np.sqrt(sums[:, 1] + DAMPING)).astype(np.float32, copy=False)

    def weigh_words(self, text: str) -> dict[str, float]:
        """The weight of each word of `text`; above zero speaks for spam."""
        return {word: float(self._table[slot, 0]) for word, slot in word_slots(text).items()}

    def to_bytes(self) -> bytes:
        return zstandard.compress(self._table.astype("<f2").tobytes())

    @classmethod
    def from_bytes(cls, snapshot: bytes, threshold: float) -> "Learner":
        table = np.frombuffer(zstandard.decompress(snapshot), "<f2").reshape(SLOTS, 2)
        return cls(table.astype(np.float32), threshold)
