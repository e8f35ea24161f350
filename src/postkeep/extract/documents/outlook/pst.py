"""Messages of a PST or OST ([MS-PST]), from the objects of libpff, which only the `pst` extra installs."""

from typing import Any

from postkeep.extract.documents.limits import too_large
from postkeep.extract.documents.outlook.item import BINARY, OBJECT, WANTED, Item, Tag
from postkeep.model import MAX_MESSAGE_BYTES

_EMBEDDED_MESSAGE, _OLE_OBJECT = 5, 6  # attachment methods


def properties_of(source: Any) -> Item:
    return _item(source.record_sets[0], None)


def parse(message: Any) -> Item:
    item = properties_of(message)
    if recipients := message.recipients:
        item.recipients = [_item(row, item) for row in recipients.record_sets]
    room = MAX_MESSAGE_BYTES
    for index in range(message.number_of_attachments):
        try:
            source = message.get_attachment(index)
            attachment = _item(source.record_sets[0], item)
            item.attachments.append(attachment)
            if attachment.number(Tag.ATTACH_METHOD) == _EMBEDDED_MESSAGE:
                attachment.incomplete = True  # libpff's Python binding cannot open an attached message
            elif attachment.number(Tag.ATTACH_METHOD) == _OLE_OBJECT or attachment.blob(Tag.ATTACH_DATA):
                room -= source.size
                if room < 0:
                    raise too_large(f"the message is larger than {MAX_MESSAGE_BYTES >> 20} MB")
                attachment.properties[Tag.ATTACH_DATA] = BINARY, source.read_buffer(source.size)
        except OSError:
            item.incomplete = True
    return item


def _item(record_set: Any, parent: Item | None) -> Item:
    entries = (entry for entry in record_set.entries if entry.entry_type in WANTED and entry.value_type != OBJECT)
    return Item({entry.entry_type: (entry.value_type, entry.data or b"") for entry in entries}, parent=parent)
