"""The types of file that are told apart, and the extension of each."""

from enum import StrEnum

_OOXML = "application/vnd.openxmlformats-officedocument."
_ODF = "application/vnd.oasis.opendocument."


class Kind(StrEnum):
    """The value is a media type, and the name is its extension."""

    PDF = "application/pdf"
    DOCX = _OOXML + "wordprocessingml.document"
    XLSX = _OOXML + "spreadsheetml.sheet"
    PPTX = _OOXML + "presentationml.presentation"
    DOCM = "application/vnd.ms-word.document.macroenabled.12"
    XLSM = "application/vnd.ms-excel.sheet.macroenabled.12"
    PPTM = "application/vnd.ms-powerpoint.presentation.macroenabled.12"
    XLSB = "application/vnd.ms-excel.sheet.binary.macroenabled.12"
    DOC = "application/msword"
    XLS = "application/vnd.ms-excel"
    PPT = "application/vnd.ms-powerpoint"
    ODT = _ODF + "text"
    ODS = _ODF + "spreadsheet"
    ODP = _ODF + "presentation"
    ODG = _ODF + "graphics"
    EPUB = "application/epub+zip"
    RTF = "application/rtf"

    HTML = "text/html"
    XML = "application/xml"
    SVG = "image/svg+xml"
    CSV = "text/csv"
    JSON = "application/json"
    ICS = "text/calendar"
    VCF = "text/vcard"
    TXT = "text/plain"

    EML = "message/rfc822"
    MSG = "application/vnd.ms-outlook"
    DAT = "application/vnd.ms-tnef"
    P7M = "application/pkcs7-mime"
    PGP = "application/pgp-encrypted"
    ZIP = "application/zip"
    GZ = "application/gzip"
    TAR = "application/x-tar"

    PNG = "image/png"
    JPG = "image/jpeg"
    TIF = "image/tiff"
    GIF = "image/gif"
    BMP = "image/bmp"
    WEBP = "image/webp"

    HEIC = "image/heic"
    MP3 = "audio/mpeg"
    WAV = "audio/wav"
    MP4 = "video/mp4"
    RAR = "application/vnd.rar"
    _7Z = "application/x-7z-compressed"
    OLE = "application/x-ole-storage"
    PKG = "application/x-zip-package"  # a ZIP that is one thing, such as a Visio drawing or a Java library
    BIN = "application/octet-stream"


IMAGES = frozenset({Kind.PNG, Kind.JPG, Kind.TIF, Kind.GIF, Kind.BMP, Kind.WEBP})

_EXTENSIONS = {kind.value: "." + kind.name.lower().lstrip("_") for kind in Kind} | {Kind.OLE: ".bin", Kind.PKG: ".zip"}


def extension(content_type: str) -> str:
    """The extension of a document's real type, with its dot; `.bin` where the type is unknown."""
    return _EXTENSIONS.get(content_type, ".bin")
