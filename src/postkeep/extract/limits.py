"""How much of one message is read. Each limit is far above real mail, and passing one leaves a defect."""

MAX_PARTS = 10_000
MAX_NESTING = 64
MAX_HEADER_BYTES = 4 * 1024 * 1024  # of one header block: room for 50,000 recipients
MAX_TEXT_BYTES = 32 * 1024 * 1024  # of all body parts together, markup included
MAX_TAGS = 300_000  # in one HTML part

TOO_MANY_PARTS = "too many parts: the last ones were not read"
NESTED_TOO_DEEPLY = "parts nested too deeply: the innermost were not read"
HEADERS_TOO_LONG = "headers too long: the last ones were not read"
TEXT_TOO_LONG = "text too long: its end was not read"
HTML_TOO_COMPLEX = "HTML too complex: not all of it was read"
