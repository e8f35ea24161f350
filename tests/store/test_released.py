"""Every released format opens whole.

Each folder of `released/` holds a small made-up store as that release wrote it, with the mail that went in. Never
change one. To add the present format's, run this file: `python tests/store/test_released.py VERSION` with `tests` on
PYTHONPATH.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

import pytest
from support.files import pdf, zip_of
from support.mail import message

from postkeep import Postkeep

RELEASED = Path(__file__).with_name("released")


def primary(keep):
    """What no later release may lose or change."""
    shown = sorted((keep.show(hit["id"]) for hit in keep.search("in:anywhere")["hits"]), key=lambda each: each["id"])
    return {
        "messages": [
            {
                "ids": [each["id"], each["thread_id"], *(file["id"] for file in each["attachments"])],
                "raw": keep.raw(each["id"]).decode("latin-1"),
                "places": [[place["account"], place["folder"], *place["flags"]] for place in each["occurrences"]],
                "marked": each["spam"]["verdict"] if each["spam"]["stage"] == "owner" else None,
            }
            for each in shown
        ],
        "tokens": [[each["name"], *each["grants"], *each["hidden_folders"]] for each in keep.token_list()["tokens"]],
        "erased": [each["id"] for each in keep.changes()["changes"] if each["kind"] == "erased"],
    }


@pytest.mark.parametrize("release", sorted(RELEASED.iterdir()), ids=lambda path: path.name)
@pytest.mark.parametrize("kind", ["postkeep.db", "backup"])
def test_a_released_store_or_backup_opens_whole(home, tmp_path, release, kind):
    home.mkdir()
    (home / kind).write_bytes(gzip.decompress((release / f"{kind}.gz").read_bytes()))
    with Postkeep(home) as keep:
        if kind == "backup":
            keep.restore(home / kind)
        keep.reprocess()
        assert primary(keep) == json.loads((release / "expected.json").read_text())
        assert keep.verify()["ok"] and keep.count("walnut")["count"] == 1
        assert keep.ingest(message("New mail still goes in."))["stored"] == 1


def write(release, scratch):
    files = [("bill.pdf", pdf("Invoice for walnut planks")), ("papers.zip", zip_of({"note.txt": b"A note"}))]
    mail = {
        "cur/1:2,S": message("Are the planks ready?", message_id="<1@made-up.example>"),
        "cur/2:2,FS": message(
            "Yes. Grüße!", subject="Re: A note", in_reply_to="<1@made-up.example>", attachments=files
        ),
        ".Private/cur/3:2,": message("Results").replace(b"\n", b"\r\n"),
        ".Junk/cur/4:2,": message("Not junk after all"),
        "cur/5:2,": message("Unwanted"),
    }
    for name, raw in mail.items():
        (scratch / "mail" / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / "mail" / name).write_bytes(raw)
    release.mkdir()
    with Postkeep(scratch) as keep:
        keep.import_(scratch / "mail", account="home")
        keep.ingest(mail["cur/1:2,S"], account="work")
        keep.spam_mark(keep.search("in:junk")["hits"][0]["id"], spam=False)
        keep.token_create("agent", grants=["save_draft"], hidden_folders=["Private"])
        keep.forget("unwanted")
        keep.backup(scratch / "backup")
        (release / "expected.json").write_text(json.dumps(primary(keep), indent=1) + "\n")
    for kind in ("postkeep.db", "backup"):
        (release / f"{kind}.gz").write_bytes(gzip.compress((scratch / kind).read_bytes(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write(RELEASED / sys.argv[1], Path(folder))
