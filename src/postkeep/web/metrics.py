"""Prometheus text. It holds counts and the owner's names for accounts, and nothing of the mail, not even a folder."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from postkeep.web.visit import Visit

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_SURFACES = ("mcp", "api", "metrics", "healthz")
_BUCKETS = (0.005, 0.025, 0.1, 0.25, 1, 5, float("inf"))

Sample = tuple[Mapping[str, object], float]


class Traffic:
    """The requests that this process has answered."""

    def __init__(self) -> None:
        self._answered: Counter[tuple[str, int]] = Counter()
        self._within: Counter[tuple[str, float]] = Counter()
        self._seconds: dict[str, float] = {}

    def count(self, path: str, status: int, seconds: float) -> None:
        first = path[1:].partition("/")[0]
        surface = first if first in _SURFACES else "page"
        self._answered[surface, status] += 1
        self._within.update((surface, bound) for bound in _BUCKETS if seconds <= bound)
        self._seconds[surface] = self._seconds.get(surface, 0) + seconds

    def lines(self) -> Iterator[str]:
        answered = (
            ({"surface": surface, "status": status}, n) for (surface, status), n in list(self._answered.items())
        )
        yield from _family("http_requests_total", "Requests answered.", answered, "counter")
        yield from _family("http_request_seconds", "Time taken to answer.", (), "histogram")
        for surface, seconds in list(self._seconds.items()):
            for bound in _BUCKETS:
                labels = {"surface": surface, "le": str(bound).replace("inf", "+Inf")}
                yield _sample("http_request_seconds_bucket", labels, self._within[surface, bound])
            yield _sample("http_request_seconds_sum", {"surface": surface}, seconds)
            yield _sample("http_request_seconds_count", {"surface": surface}, self._within[surface, _BUCKETS[-1]])


def render(visit: Visit, traffic: Traffic) -> str:
    return "\n".join([*_of_mail(visit), *_of_store(visit), *traffic.lines(), ""])


def _of_mail(visit: Visit) -> Iterator[str]:
    seen = visit.caller.mailboxes(counted=False)
    synced = [({"account": each["name"]}, each) for each in seen["accounts"] if each["has_server"]]
    yield from _family("messages", "Messages stored.", [({}, seen["messages"] + seen["waiting"])])
    yield from _family("messages_waiting", "Messages that wait to be redacted again.", [({}, seen["waiting"])])
    yield from _family("account_failing", "1 if the last run failed.", ((at, a["failing"]) for at, a in synced))
    yield from _family("account_pending", "Messages not fetched yet.", ((at, a["pending"]) for at, a in synced))
    yield from _family(
        "account_synced_timestamp_seconds",
        "When the account was last whole.",
        ((at, datetime.fromisoformat(a["synced_at"]).timestamp()) for at, a in synced if a["synced_at"]),
    )


def _of_store(visit: Visit) -> Iterator[str]:
    if (keep := visit.whole_store) is None:
        return
    status = keep.status()
    yield from _family("ok", "1 unless something is failing.", [({}, status["ok"])])
    yield from _family("store_bytes", "Size of the store.", [({}, status["store_bytes"])])
    yield from _family("index_bytes", "Size of the indexes.", [({}, status["index_bytes"])])
    yield from _family("messages_withheld", "Messages that a scanner fails on.", [({}, len(status["withheld"]))])
    yield from _family("documents", "Documents.", (({"status": name}, n) for name, n in status["documents"].items()))
    yield from _family(
        "account_failed",
        "Messages that could not be stored.",
        (({"account": each["name"]}, each["failed"]) for each in status["accounts"]),
    )
    yield from _family(
        "delivery_items",
        "Items of each delivery.",
        (
            ({"delivery": each["name"], "state": state}, each[state])
            for each in status["deliveries"]
            for state in ("pending", "delivered", "held", "dead")
        ),
    )


def _family(name: str, meaning: str, samples: Iterable[Sample], kind: str = "gauge") -> Iterator[str]:
    yield f"# HELP postkeep_{name} {meaning}"
    yield f"# TYPE postkeep_{name} {kind}"
    for labels, value in samples:
        yield _sample(name, labels, value)


def _sample(name: str, labels: Mapping[str, object], value: float) -> str:
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    pairs = ",".join(f'{label}="{str(text).translate(escapes)}"' for label, text in labels.items())
    return f"postkeep_{name}{f'{{{pairs}}}' if pairs else ''} {+value}"
