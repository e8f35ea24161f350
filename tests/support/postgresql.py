"""A throwaway PostgreSQL on loopback."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.programs import free_port, need

on_both_databases = pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)


class PostgreSQL:
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        self._pg_ctl = need(str(debian[-1]) if debian else "pg_ctl", "postgresql")
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="postkeep-pg-"))
        self._names = itertools.count()
        self.port = free_port()

    def __enter__(self):
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("initdb", "-o", "--username=postkeep --auth=trust --encoding=UTF8 --no-locale --no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        settings = f"-p {self.port} -k '' -c listen_addresses=127.0.0.1 -c max_connections=300"
        self._control("start", "-l", self._folder / "log", "-o", settings)

    def stop(self):
        """As a crash would."""
        self._control("stop", "-m", "immediate")

    def fresh(self):
        """The URL of a new, empty database."""
        import psycopg

        server, name = f"postgresql://postkeep@127.0.0.1:{self.port}", f"store{next(self._names)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _control(self, *arguments):
        command = [self._pg_ctl, "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server
