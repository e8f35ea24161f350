"""Windows code pages, by which Office files name their character sets."""

from postkeep.extract.charsets import decode

_LABELS = {
    874: "windows-874",
    932: "shift_jis",
    936: "gbk",
    949: "euc-kr",
    950: "big5",
    1200: "utf-16le",
    10000: "macintosh",
    20127: "us-ascii",
    20866: "koi8-r",
    21866: "koi8-u",
    50220: "iso-2022-jp",
    50221: "iso-2022-jp",
    51932: "euc-jp",
    51949: "euc-kr",
    54936: "gb18030",
    65001: "utf-8",
    **{28590 + part: f"iso-8859-{part}" for part in range(1, 16)},
    **{page: f"windows-{page}" for page in range(1250, 1259)},
}
# Primary language ids ([MS-LCID]) by the ANSI code page that Windows gives them.
_LANGUAGES = {
    874: (0x1E,),
    932: (0x11,),
    936: (0x04,),
    949: (0x12,),
    1250: (0x05, 0x0E, 0x15, 0x18, 0x1A, 0x1B, 0x1C, 0x24),
    1251: (0x02, 0x19, 0x22, 0x23, 0x2F),
    1253: (0x08,),
    1254: (0x1F,),
    1255: (0x0D,),
    1256: (0x01, 0x20, 0x29),
    1257: (0x25, 0x26, 0x27),
    1258: (0x2A,),
}
_TRADITIONAL_CHINESE = (0x0404, 0x0C04, 0x1404)


def decode_codepage(data: bytes, codepage: int | None) -> str:
    return decode(data, _LABELS.get(codepage, f"cp{codepage}") if codepage else None)


def codepage_of_language(language: int) -> int:
    if language in _TRADITIONAL_CHINESE:
        return 950
    return next((page for page, languages in _LANGUAGES.items() if language & 0x3FF in languages), 1252)
