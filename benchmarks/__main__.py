"""Every feature through every interface, at several sizes, beside mu, notmuch and mbsync.

`python -m benchmarks SCRATCH MAILDIR... [--documents FOLDER] [--sizes 1000,100000,1000000]`
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks import answering, corpus, importing
from benchmarks.measure import POSTKEEP, run

_MOST_FOR_PEERS = 100_000  # beyond this, notmuch needs hours
_WITH_ATTACHMENTS = 3000


def upkeep(home, scratch):
    """The commands that walk the whole store."""
    out = scratch / "out"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    steps = {
        "verify": ["verify"],
        "export": ["export", "--to", out / "mbox"],
        "backup": ["backup", out / "backup"],
        "restore": ["restore", out / "backup"],
        "forget": ["forget", "rfc822msgid:1@long.example", "--yes"],
        "reprocess": ["reprocess", "in:anywhere"],
    }
    for name, arguments in steps.items():
        done = run(POSTKEEP, *arguments, POSTKEEP_HOME=out / "restored" if name == "restore" else home)
        print(f"  {name:12} {done.seconds:8.2f} s {done.peak_mb:6,.0f} MB peak", flush=True)
    shutil.rmtree(out)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="for the grown Maildirs, which are kept, and the indexes")
    parser.add_argument("maildirs", nargs="+", type=Path, help="real mail to grow them from")
    parser.add_argument("--documents", type=Path, help="real PDF and Office files, for a set heavy with attachments")
    parser.add_argument("--sizes", default="1000,100000,1000000")
    parser.add_argument("--seed", type=int, default=1, help="another seed draws other queries")
    asked = parser.parse_args()
    scratch = asked.scratch.absolute()
    for size in map(int, asked.sizes.split(",")):
        maildir = corpus.grow(scratch / f"mail-{size}", size, asked.maildirs)
        os.environ.pop("NOTMUCH_CONFIG", None)
        importing.compare(maildir, scratch, ("mu", "notmuch") if size <= _MOST_FOR_PEERS else ())
        if size <= _MOST_FOR_PEERS:
            os.environ["NOTMUCH_CONFIG"] = str(importing.notmuch_config(maildir, scratch))
        answering.measure(scratch / "home", asked.seed)
        upkeep(scratch / "home", scratch)
    if asked.documents:
        files = sorted(path for path in asked.documents.rglob("*") if path.suffix.lower() in (".pdf", ".doc", ".xls"))
        importing.compare(corpus.grow(scratch / "attachments", _WITH_ATTACHMENTS, asked.maildirs, files), scratch)
        subprocess.run([sys.executable, "-m", "benchmarks.sync", asked.maildirs[0]], check=True)


if __name__ == "__main__":
    main()
