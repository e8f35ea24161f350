"""Importing and exporting through the installed command."""

import gzip

import pytest
from support.files import mbox, msg, write_tree, zip_of
from support.mail import message


def test_every_layout_is_imported_once_and_found_in_its_folder(cli, tmp_path):
    emlx = message("apple")
    takeout = [b"X-Gmail-Labels: Inbox,Work/Tax\n" + message("takeout"), b"X-Gmail-Labels: Spam\n" + message("pills")]
    files = {
        "Inbox.sbd/Büro": mbox(message("thunderbird\n\nFrom my side, all fine")),
        "Old.mbox.gz": gzip.compress(mbox(message("gzipped"))),
        "Maildir/.Sent/cur/1740992400.a;2,FS": message("maildir"),
        "Trips.mbox/1-2/Data/Messages/1.emlx": b"%d\n" % len(emlx) + emlx,
        "takeout.zip": zip_of({"Takeout/Mail/All.mbox": mbox(*takeout)}),
        "note.msg": msg(body="outlook"),
        "notes.txt": b"Not mail.",
    }
    tree = write_tree(tmp_path / "Überall", files)
    first, second = cli.json("import", tree), cli.json("import", tree)
    assert (first["skipped"], first["failed"], second["stored"], cli.json("status")["messages"]) == (1, 0, 0, 7)
    queries = [
        "thunderbird folder:Inbox/Büro",
        "gzipped folder:Old",
        "maildir in:sent is:flagged is:read",
        "apple folder:Trips",
        "takeout label:Work/Tax",
        "pills in:junk",
        "outlook in:inbox from:kim",
    ]
    assert {query: cli.json("count", query)["count"] for query in queries} == dict.fromkeys(queries, 1)
    assert cli.json("count", "pills")["count"] == 0


def test_a_missing_path_is_wrong_usage_and_damaged_mail_is_a_failure(cli, tmp_path):
    assert "nowhere" in cli("import", tmp_path / "nowhere", code=2).stderr
    write_tree(tmp_path, {"cut.gz": gzip.compress(mbox(message(), message()))[:-12]})
    report = cli.json("import", tmp_path / "cut.gz", code=1)
    assert (report["stored"], report["failed"]) == (1, 1)


@pytest.mark.parametrize("format", ["mbox", "maildir", "eml"])
def test_an_export_imports_into_another_home_byte_for_byte(cli, add, tmp_path, format):
    originals = [message("From a\n>From b"), message("crlf").replace(b"\n", b"\r\n"), message("unended").rstrip()]
    add(*originals)
    cli("export", "", "--format", format, "--to", tmp_path / "out")
    other = {"POSTKEEP_HOME": str(tmp_path / "other")}
    cli("import", tmp_path / "out", **other)
    hits = cli.json("search", "", **other)["hits"]
    assert sorted(cli("raw", hit["id"], **other).stdout for hit in hits) == sorted(originals)
