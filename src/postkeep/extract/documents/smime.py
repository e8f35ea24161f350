"""The content of an opaque-signed S/MIME part (RFC 8551 3.5.2). The signature is not verified."""

from asn1crypto import cms

from postkeep.extract.documents.limits import encrypted, unsupported


def signed_content(data: bytes) -> bytes:
    info = cms.ContentInfo.load(data)
    kind = info["content_type"].native
    if kind in ("enveloped_data", "authenticated_enveloped_data", "encrypted_data", "signed_and_enveloped_data"):
        raise encrypted("the message is encrypted with S/MIME")
    if kind != "signed_data":
        raise unsupported("this kind of S/MIME data is not read")
    content = info["content"]["encap_content_info"]["content"].native
    if not isinstance(content, bytes):
        raise unsupported("a signature or certificate without content")
    return content
