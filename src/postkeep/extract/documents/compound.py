"""Microsoft's compound files ([MS-CFB]), which hold legacy Office documents and Outlook messages.

olefile believes the sizes that a file states, so each is checked against the file's own before it is used.
"""

import io
import struct
from typing import Any

import olefile

from postkeep.extract.documents.limits import Budget, damaged


class Storage:
    """A directory of streams and further storages. Names are lower case."""

    def __init__(self, file: Any, entry: Any, path: list[str], size: int, budget: Budget) -> None:
        self._file, self._path, self._size, self._budget = file, path, size, budget
        self.names: dict[str, Any] = {child.name.lower(): child for child in entry.kids}

    def read(self, name: str) -> bytes:
        stated = self.names[name].size
        if stated > self._size:
            raise damaged()
        self._budget.spend(stated)
        data: bytes = self._file.openstream([*self._path, name]).read()
        return data

    def storage(self, name: str) -> "Storage":
        return Storage(self._file, self.names[name], [*self._path, name], self._size, self._budget)


def open_compound(data: bytes) -> Storage:
    shift, mini_shift, fat, mini_fat, difat = struct.unpack_from("<30xHH10xI16xI4xI", data)
    if shift not in (9, 12) or mini_shift != 6 or max(fat, mini_fat, difat) << shift > len(data):
        raise damaged()
    file = olefile.OleFileIO(io.BytesIO(data))
    if file.root.size > len(data):
        raise damaged()
    return Storage(file, file.root, [], len(data), Budget(len(data)))
