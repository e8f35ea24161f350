"""Large Maildirs grown from real mail: `python -m benchmarks.corpus TARGET COUNT MAILDIR...`.

Each pass over the originals changes every message id, moves the year, gives some people other addresses and respells
some words, so that threads, senders and the vocabulary keep growing as they would in a larger mailbox.
"""

import base64
import itertools
import re
import string
import sys
from pathlib import Path

_IDS = re.compile(rb"(?im)^(?:message-id|in-reply-to|references):.*(?:\n[ \t].*)*")
_YEAR = re.compile(rb"(?im)^(date:.* )(\d{4})(?= )")
_PER_FOLDER = 50_000


def messages_in(folders):
    return sorted(path for folder in folders for path in Path(folder).rglob("*") if path.parent.name in ("cur", "new"))


def vary(raw, turn):
    if not turn:
        return raw
    head, blank, body = raw.partition(b"\n\n")
    letter = string.ascii_lowercase[turn % 26].encode()
    ending = "".join(string.ascii_lowercase[int(digit)] for digit in str(turn)).encode()
    head = _IDS.sub(lambda header: header[0].replace(b"<", b"<%d." % turn), head)
    head = _YEAR.sub(lambda date: date[1] + b"%d" % (2001 + (int(date[2]) + turn) % 24), head)
    head = re.sub(rb"(?<=[ <])(" + letter + rb"[a-z.]+)@", rb"\1" + ending + b"@", head)
    return head + blank + re.sub(rb" (" + letter + rb"[a-z]{5,}) ", rb" \1" + ending + b" ", body)


def with_attachment(raw, file, number):
    """Bytes after the end make each copy of a file a different document, which its reader still opens."""
    head, _, body = raw.partition(b"\n\n")
    kept = re.sub(rb"(?im)^content-.*(?:\n[ \t].*)*\n?", b"", head).rstrip()
    inner = b"\n".join(re.findall(rb"(?im)^content-.*(?:\n[ \t].*)*", head))
    data = base64.encodebytes(file.read_bytes() + b"\n%%%d\n" % number)
    return (
        b'%s\nContent-Type: multipart/mixed; boundary="=grown="\n\n--=grown=\n%s\n\n%s\n--=grown=\n'
        b'Content-Type: application/octet-stream; name="file%s"\nContent-Transfer-Encoding: base64\n\n%s--=grown=--\n'
    ) % (kept, inner, body, file.suffix.encode(), data)


def grow(target, count, sources, documents=()):
    """With `documents`, every third message carries one. A Maildir that is there already is kept."""
    if target.exists():
        return target
    draft = target.with_suffix(".draft")
    originals = [path.read_bytes() for path in messages_in(sources)]
    if count < len(originals):
        originals = originals[:: len(originals) // count]
    stream = (vary(raw, turn) for turn in itertools.count() for raw in originals)
    for number, raw in enumerate(itertools.islice(stream, count)):
        if number % _PER_FOLDER == 0:
            folder = draft / f".Folder{number // _PER_FOLDER}" if number else draft
            for part in ("cur", "new", "tmp"):
                (folder / part).mkdir(parents=True, exist_ok=True)
        if documents and number % 3 == 0:
            raw = with_attachment(raw, documents[number // 3 % len(documents)], number)
        (folder / "cur" / f"{number}.grown:2,{'S' if number % 10 else ''}").write_bytes(raw)
    return draft.rename(target)


if __name__ == "__main__":
    grow(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
