"""What the lexical index holds of each message. All of its text descends from the redacted reading.

Flags, folders and verdicts are `at:` tags that name a folder by number, so renaming a folder changes no entry. Any
other change replaces the message's entry.
"""

from collections.abc import Iterable, Iterator

import tantivy

from postkeep.model import Address, Reading
from postkeep.redact import PLACEHOLDER
from postkeep.search import words
from postkeep.store import documents, extractions, messages, places
from postkeep.store.database import Session
from postkeep.store.places import Place

FORMAT = 1  # raise it with any change to the schema or to how terms are made
TEXT_FIELDS = ("subject", "from", "to", "cc", "bcc", "list", "filename", "body", "quoted", "documents")
WAITING = "waiting:"  # before the places of a message whose text is stale, so that no search matches it
TIE_BITS = 20  # of the public id, below the date in the `date` field: every node orders a second's mail alike


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    for name in ("date", "size"):
        builder.add_integer_field(name, fast=True)
    for name in ("sender", "domain"):
        builder.add_text_field(name, fast=True, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("tags", tokenizer_name="whitespace", index_option="basic")
    for name in TEXT_FIELDS:
        builder.add_text_field(name, tokenizer_name="words")
    return builder.build()


SCHEMA = _schema()


def place_tag(place: Place) -> str:
    return f"at:{place.folder}:{place.bits}"


def tag_place(tag: str) -> Place:
    return Place(*map(int, tag.split(":")[-2:]))


def message_id_tag(message_id: str) -> str:
    return "id:" + "".join(message_id.split()).strip("<>")


def load(db: Session, ids: list[int], generation: int) -> Iterator[tantivy.Document]:
    """The entries of those of these messages that still exist."""
    readings = {message: found.reading() for message, found in extractions.current(db, ids, generation).items()}
    carried = documents.carried(db, {message: each.attachments for message, each in readings.items()}, generation)
    placed = places.of_messages(db, ids)
    for message in messages.get(db, ids).values():
        entry = tantivy.Document()
        entry.add_integer("id", message.id)
        entry.add_integer("date", max(message.date or 0, 0) << TIE_BITS | int(message.key[: TIE_BITS // 4], 16))
        entry.add_integer("size", message.size)
        tags = list(map(place_tag, placed[message.id]))
        if message.id not in readings:
            tags = [WAITING + tag for tag in tags]
        else:
            texts = _texts(readings[message.id], entry, tags)
            if files := carried.get(message.id):
                tags.append("has:attachment")
                pages = documents.pages(db, (file.document for file in files), generation)
                texts["filename"] = "\n".join(file.filename for file in files)
                texts["documents"] = "\n".join(page for some in pages.values() for page in some)
            for field, text in texts.items():
                if text:
                    entry.add_text(field, words.prepare(_without_placeholders(text, tags)))
        entry.add_text("tags", " ".join(tags))
        yield entry


def _texts(reading: Reading, entry: tantivy.Document, tags: list[str]) -> dict[str, str]:
    envelope = reading.envelope
    entry.add_text("sender", envelope.sender.address)
    entry.add_text("domain", envelope.sender.address.rpartition("@")[2])
    if envelope.message_id:
        tags.append(message_id_tag(envelope.message_id))
    writers = (envelope.sender, envelope.author) if envelope.author else (envelope.sender,)
    texts = {
        "subject": envelope.subject,
        "list": envelope.list_id,
        "body": reading.text[: reading.cut],
        "quoted": reading.text[reading.cut :],
    }
    for field, people in (("from", writers), ("to", envelope.to), ("cc", envelope.cc), ("bcc", envelope.bcc)):
        if people:
            texts[field] = _people(people)
            tags += [f"{field}:{person.address}" for person in people]
    return texts


def _people(people: Iterable[Address]) -> str:
    return "\n".join([f"{person.name} {person.address}" for person in people])


def _without_placeholders(text: str, tags: list[str]) -> str:
    """A placeholder is found by `redacted:`, and not by the words that spell it."""
    if "[redacted:" not in text:
        return text
    tags += {f"redacted:{category}" for category in PLACEHOLDER.findall(text)}
    return PLACEHOLDER.sub(" ", text)
