"""The owner's overview. Its numbers come from the index and the store's counters, never from a walk over messages."""

from fastapi import APIRouter, Request, Response

from postkeep.web import chart
from postkeep.web.rendering import page
from postkeep.web.visit import Visiting

router = APIRouter(include_in_schema=False)

_ROWS = 8


@router.get("/overview")
def overview(request: Request, visit: Visiting) -> Response:
    keep = visit.owner
    status = keep.status()
    if not (status["accounts"] or status["config_error"]):
        return page(request, "begin.html", section="Overview")
    runs = (keep.spam_status(account["name"]) for account in status["accounts"])
    return page(
        request,
        "overview.html",
        status=status,
        bars=chart.bars(keep.count(by="month")["groups"]) if status["messages"] else [],
        coverage=keep.search(limit=1)["coverage"] if keep.config.embedding.background and status["messages"] else 1,
        senders=keep.count(by="sender", limit=_ROWS)["groups"],
        redactions=sorted(keep.redact_report()["categories"].items(), key=lambda pair: -pair[1]),
        runs=[run for run in runs if run["state"] == "outstanding"],
        audit=keep.audit(limit=_ROWS, headings=True)["entries"],
    )
