"""Where a message's own words end, and its quoted history and signature begin."""


def find_cut(text: str, subject: str = "") -> int:
    """The length of the trimmed reading."""
    at = text.find("\n-- \n")
    return at if at > 0 and text[:at].strip() else len(text)
