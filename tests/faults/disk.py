"""A disk that can be made full: a tmpfs where one may be mounted, and otherwise a limit on the size of files."""

import os
import resource
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path


class Disk:
    def __enter__(self):
        self.path = Path(tempfile.mkdtemp(prefix="postkeep-disk-"))
        mount = ["mount", "-t", "tmpfs", "-o", "size=96m,mode=755", "tmpfs", self.path]
        self.is_real = subprocess.run(mount, capture_output=True).returncode == 0
        return self

    def __exit__(self, *_):
        if self.is_real:
            subprocess.run(["umount", "--lazy", self.path], check=True)
        shutil.rmtree(self.path)

    def fill(self, process, room):
        """Leave this many bytes."""
        with suppress(OSError):  # the process may have ended, or taken the room itself
            if not self.is_real:
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
                return
            with (self.path / "ballast").open("ab") as ballast:
                os.posix_fallocate(ballast.fileno(), ballast.tell(), shutil.disk_usage(self.path).free - room)

    def free(self):
        (self.path / "ballast").unlink(missing_ok=True)
