"""NUL, which PostgreSQL cannot store, and lone surrogates, which UTF-8 cannot, wherever text comes in."""

import os

import pytest
import tomlkit
from support.postgresql import on_both_databases
from support.scripted import Box, ScriptedImap, ScriptedPop3
from support.syncing import hits, note, raws, synced

from postkeep import Postkeep
from postkeep.errors import PostkeepError

# As bytes, as an encoded word, and in the charsets that can spell a lone surrogate.
_ODD = (
    b"a\0b\xed\xa0\x80\xff =?utf-8?q?=00=ED=A0=80?= =?utf-7?q?+2AA-?= "
    b"=?utf-16be?b?2AAAAA==?= =?unicode_escape?q?\\ud800?="
)
_MAIL = b"""\
From: ODD <k\0\xff@sh\0op.example>
To: "ODD" <\xed\xa0\x80@home.example>
Subject: harbour ODD
Message-ID: <ODD@shop.example>
References: <r\0\xff@shop.example>
List-Id: ODD <l\0\xff.example>
X-Gmail-Labels: Inbox,ODD
X-GM-THRID: 1\0\xff
X-Keywords: k\0\xff
X-Spam-Status: No, tests=ODD
Authentication-Results: m\0\xff.example; spf=fail smtp.mailfrom=ODD
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/html; charset=utf-7

meadow +2AA- +AAA- &#0; &#xD800; ODD
--b
Content-Type: text/pl\0ain\xff; charset=utf-16be
Content-Disposition: attachment; filename*=utf-8''a%00%ED%A0%80.txt

velvet ODD
--b
Content-Type: application/json; name="ODD.json"

{"\\ud800": "\\u0000"}
--b--
""".replace(b"ODD", _ODD)
_WORDS = ["a\0b", "a\ud800b", "\udcff"]


class BytePop3(ScriptedPop3):
    def lines(self, lines):
        return self.multiline(os.fsencode("".join(f"{line}\r\n" for line in lines)))


@on_both_databases
def test_odd_mail_in_oddly_named_files_is_stored_found_shown_exported_and_restored(keep, tmp_path):
    folder = tmp_path / "in" / os.fsdecode(b"caf\xe9 \xed\xa0\x80")
    folder.mkdir(parents=True)
    (folder / os.fsdecode(b"\xff.mbox")).write_bytes(b"From 1\0\xff@xxx Fri May 23 16:35:53 +0000 2025\n" + _MAIL)
    (folder / os.fsdecode(b"\xfe.eml")).write_bytes(second := _MAIL.replace(b"meadow", b"meadow again"))
    (folder / os.fsdecode(b"\xfd.jpg")).write_bytes(b"\xff\xd8\xff\xe0 no mail")
    report = keep.import_(tmp_path / "in")
    assert (report["stored"], report["skipped"], report["failed"]) == (2, 1, 0)
    assert len(hits(keep, "harbour meadow")) == 2 and second in raws(keep)
    for hit in hits(keep):
        told = [hit, keep.show(hit["id"]), keep.show(hit["id"], original=True), keep.spam_explain(hit["id"])]
        assert "\\x00" not in repr(told).replace("\\\\x00", "") and "\\ud" not in repr(told).replace("\\\\ud", "")
    assert keep.export("", format="maildir", to=tmp_path / "out")["exported"] == 2
    keep.backup(tmp_path / "backup")
    with Postkeep(tmp_path / "other") as other:
        assert other.restore(tmp_path / "backup")["messages"] == 2
    assert keep.forget("harbour")["forgotten"] == 2


@on_both_databases
def test_odd_folder_names_and_uidls_are_synced_once(keep, configure):
    names = ['"a&AAA-b"', '"a&2AA-b"']
    boxes = {name: Box.of(note(f"imap {number}")) for number, name in enumerate(["INBOX", *names])}
    mail = [
        (uidl, note(f"pop {number}")) for number, uidl in enumerate(["a\0b", "a\0c", "\udcff", "\udced\udca0\udc80"])
    ]
    with ScriptedImap(boxes) as imap, BytePop3(mail) as pop3:
        configure(tomlkit.dumps({"accounts": {"imap": imap.account(), "pop3": pop3.account()}}))
        assert synced(keep) == {"stored": 7}
        assert synced(keep, full=True) == {}


@on_both_databases
@pytest.mark.parametrize("word", _WORDS, ids=ascii)
def test_an_odd_query_id_or_name_gets_an_answer_or_a_plain_refusal(keep, add, home, word):
    add(note("harbour"))
    index = set(home.glob("index/*/*.term"))
    operators = ("", "from:", "subject:", "folder:", "account:", "label:", "thread:", "rfc822msgid:", "filename:")
    calls = [(keep.count, operator + word) for operator in operators] + [(keep.search, word)]
    calls += [(method, word) for method in (keep.show, keep.thread, keep.raw, keep.documents_text, keep.problems)]
    calls += [(method, word) for method in (keep.spam_status, keep.spam_explain, keep.token_revoke, keep.sync)]
    calls += [(method, word) for method in (keep.token_create, keep.redact, keep.documents_get, keep.spam_cancel)]
    calls += [(lambda name: keep.spam_list(account=name), word), (lambda name: keep.history(account=name), word)]
    calls += [(lambda name: keep.deliveries_retry(ids=[name]), word)]
    for call, argument in calls:
        try:
            call(argument)
        except PostkeepError as error:
            assert type(error).__name__ != "StoreError", (call, argument)
    assert set(home.glob("index/*/*.term")) == index
