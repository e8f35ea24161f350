"""Made-up messages. Secrets are built at run time, so that no scanner finds one in this tree."""

import itertools
import random
import string
from email.message import EmailMessage

_serial = itertools.count(1)


def message(body="Hello.", *, html=None, attachments=(), **headers):
    """The bytes of a message. `in_reply_to=` sets In-Reply-To, `sender=` sets From, and None drops a header.

    An attachment is (filename, bytes) or (filename, bytes, content type).
    """
    defaults = {
        "sender": "Kim Lee <kim@shop.example>",
        "to": "Owner <owner@home.example>",
        "subject": "A note",
        "date": "Mon, 03 Mar 2025 10:00:00 +0100",
        "message_id": f"<made-up-{next(_serial)}@shop.example>",
    }
    built = EmailMessage()
    for name, value in (defaults | headers).items():
        if value is not None:
            built["From" if name == "sender" else name.replace("_", "-").title()] = value
    built.set_content(body)
    if html is not None:
        built.add_alternative(html, subtype="html")
    for filename, data, *label in attachments:
        maintype, subtype = (label[0] if label else "application/octet-stream").split("/")
        built.add_attachment(data, maintype=maintype, subtype=subtype, filename=filename)
    return built.as_bytes()


def github_token(seed=0):
    return "ghp" + "_" + "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=36))
