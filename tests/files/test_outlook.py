import email
import email.policy
import hashlib
import sys

import compressed_rtf
import pytest
from support.files import doc, msg, msg_tree, mutations, pdf

from postkeep.model import FLAGGED, SEEN, Problem


@pytest.fixture
def converted(read_file):
    """The message as the standard library reads it."""
    return lambda data: email.message_from_bytes(read_file(data)[0].raw, policy=email.policy.default)


def test_a_msg_becomes_mail_with_its_people_body_and_attachments(converted):
    inner = msg_tree("Inner", "Forwarded text.", header=24)
    files = [("Rechnung März.pdf", pdf("Total")), ("Inner", inner)]
    mail = converted(
        msg("Grüße aus 東京 " * 5 + "!", "Line one\r\nZwölf", to=[('Lee, "K"', "k@x.example")], attachments=files)
    )
    assert (mail["subject"], mail["date"].datetime.timestamp()) == ("Grüße aus 東京 " * 5 + "!", 1_740_992_400)
    assert (mail["from"], mail["to"].addresses[0].display_name) == ("Kim Lee <kim@shop.example>", 'Lee, "K"')
    assert mail.get_body().get_content().splitlines() == ["Line one", "Zwölf"]
    bill, forwarded = mail.iter_attachments()
    assert (bill.get_filename(), bill.get_content()) == files[0]
    assert forwarded.get_content()["subject"] == "Inner"


def test_the_conversion_is_frozen_because_it_is_the_identity_of_the_message(read_file):
    (item,) = read_file(msg("Grüße", "Text.", attachments=[("ä.txt", b"x")], properties={0x0E07: 1, 0x1090: 2}))
    assert hashlib.sha256(item.raw).hexdigest()[:16] == "2444557d16de4706"
    assert (item.flags, item.provenance.protocol) == ((SEEN, FLAGGED), "msg")


def test_headers_that_the_message_arrived_with_are_kept(converted):
    arrived = "Microsoft Mail Internet Headers Version 2.0\r\nMessage-ID: <1@x.example>\r\nContent-Type: image/png\r\n"
    mail = converted(msg(properties={0x7D: arrived + "From: list@x.example\r\n\r\n--rest: no"}))
    assert (mail["message-id"], mail.get_all("from")) == ("<1@x.example>", ["list@x.example"])
    assert (mail["subject"], mail.get_content_type(), mail["--rest"]) == ("A note", "text/plain", None)


def test_a_property_cannot_add_a_header(converted):
    assert converted(msg("Hi\r\nBcc: spy@x.example"))["bcc"] is None


def test_old_strings_are_read_in_their_code_page(converted):
    assert converted(msg((0x1E, "Привет".encode("cp1251")), properties={0x3FFD: 1251}))["subject"] == "Привет"


def test_html_that_outlook_wrapped_in_rtf_comes_back(converted):
    rtf = rb"{\rtf1\ansi\ansicpg1252\fromhtml1 {\*\htmltag1 <b>}\htmlrtf {\b no\htmlrtf0 caf\'e9}{\*\htmltag2 </b>}}"
    mail = converted(msg(body="", properties={0x1009: compressed_rtf.compress(rtf)}))
    assert (mail.get_content_type(), mail.get_content()) == ("text/html", "<b>café</b>")


@pytest.mark.parametrize("data", [msg(properties={0x1A: "IPM.Contact"}), doc("Text")], ids=["contact", "word"])
def test_other_compound_files_are_skipped(read_file, data):
    assert [item.kind for item in read_file(data)] == ["skipped"]


def test_a_damaged_msg_fails_and_never_raises(read_file):
    whole = msg(attachments=[("a.pdf", pdf("x"))])
    assert [item.kind for item in read_file(whole[:1500], "a.msg")] == ["failed"]
    for data in mutations(whole, 2, 300):
        assert all(isinstance(item, Problem) or item.raw for item in read_file(data, "a.msg"))


def test_a_pst_without_the_extra_names_the_install_command(read_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypff", None)
    (problem,) = read_file(b"!BDN" + bytes(600))
    assert problem.kind == "failed" and "pip install '.[pst]'" in problem.reason


def test_a_damaged_pst_fails(read_file):
    pytest.importorskip("pypff", reason="install the pst extra")
    (problem,) = read_file(b"!BDN" + bytes(600))
    assert problem.kind == "failed" and "damaged" in problem.reason
