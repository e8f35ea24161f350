"""The progress bar. It is imported only for a terminal, since rich is slow to load."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from postkeep.model import Progress


class _Rate(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        return Text(f"{task.speed:,.0f}/s" if task.speed else "")


@contextmanager
def bar() -> Iterator[Progress]:
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.completed:,}"),
        _Rate(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as display:
        shown: dict[str, bars.TaskID] = {}

        def progress(stage: str, done: int, total: int | None) -> None:
            if stage not in shown:
                while shown:
                    display.remove_task(shown.popitem()[1])
                shown[stage] = display.add_task(stage, total=total)
            display.update(shown[stage], completed=done, total=total)

        progress("Starting", 0, None)
        yield progress
