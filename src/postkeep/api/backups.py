"""Backup and restore, which is also the way from one database to the other."""

import os
from pathlib import Path

from typing_extensions import TypedDict

from postkeep import redact
from postkeep.api.base import Facet
from postkeep.errors import NotFoundError
from postkeep.model import Progress, no_progress
from postkeep.store import state

_SAVED_CONFIGURATION = "config.backup.toml"


class BackedUp(TypedDict):
    path: str
    messages: int


class Restored(TypedDict):
    messages: int
    configuration: str | None  # where the backup's own was put, if it differs from the one in force
    same_redaction: bool


class Backups(Facet):
    def backup(self, path: str | os.PathLike[str], *, progress: Progress = no_progress) -> BackedUp:
        """Write a consistent snapshot to a new file. Syncing may go on meanwhile. A folder gets a dated file."""
        from time import strftime

        from postkeep.store import backup

        if not self._engine.exists:
            raise NotFoundError(f"There is no store in {self._engine.home}. Check POSTKEEP_HOME.")
        file = Path(path) / strftime("postkeep-%Y%m%d-%H%M%S.backup") if Path(path).is_dir() else Path(path)
        return {"path": str(file), "messages": backup.write(self._engine.store, file, self._configuration(), progress)}

    def restore(self, path: str | os.PathLike[str], *, progress: Progress = no_progress) -> Restored:
        """Verify a backup, or the newest in a folder, and load it into this store, which must hold no mail."""
        from postkeep.store import backup

        engine = self._engine
        file = max(Path(path).glob("postkeep-*.backup"), default=Path(path))
        configuration = backup.check(file, progress)
        count = backup.load(file, engine.store, engine.home, progress)
        saved = engine.home / _SAVED_CONFIGURATION if configuration not in ("", self._configuration()) else None
        if saved:
            saved.write_text(configuration, encoding="utf-8")
        with engine.store.read() as db:
            same = state.get(db).profile in ("", redact.profile(engine.config.redaction))
        engine.index.catch_up(progress=progress)
        return {"messages": count, "configuration": str(saved) if saved else None, "same_redaction": same}

    def _configuration(self) -> str:
        path = self._engine.config_path
        return path.read_text(encoding="utf-8-sig") if path and path.exists() else ""
