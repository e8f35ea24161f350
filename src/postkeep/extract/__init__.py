"""Bytes to text. Pure: no store, no network, no redaction."""
