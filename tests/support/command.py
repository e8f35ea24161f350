"""The installed `postkeep` command, run as a user runs it."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

PROGRAM = str(Path(sysconfig.get_path("scripts")) / "postkeep")


class Command:
    def __init__(self, home):
        self.home = home

    def environment(self, **more):
        return os.environ | {"POSTKEEP_HOME": str(self.home)} | more

    def __call__(self, *arguments, code=0, stdin=b"", **environment):
        """Run it, expecting this exit code and no traceback. The result's stdout is bytes, and its stderr text."""
        done = subprocess.run(
            [PROGRAM, *map(str, arguments)], input=stdin, capture_output=True, env=self.environment(**environment)
        )
        done.stderr = done.stderr.decode()
        assert done.returncode == code, done.stderr or done.stdout
        assert "Traceback" not in done.stderr and "An unexpected" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **popen):
        return subprocess.Popen([PROGRAM, *map(str, arguments)], env=self.environment(), **popen)


def traces(home, text):
    """The files of a home that hold this text, in any letter case."""
    needle = text.lower().encode()
    return [path.name for path in home.rglob("*") if path.is_file() and needle in path.read_bytes().lower()]


def indexed(home, word):
    """Whether any lexical index in the home still has this word, even if only for a deleted entry."""
    import tantivy

    from postkeep.search.entries import TEXT_FIELDS

    searchers = [tantivy.Index.open(str(path.parent)).searcher() for path in home.glob("index/*/meta.json")]
    return any(searcher.doc_freq(field, word.lower()) for searcher in searchers for field in TEXT_FIELDS)
