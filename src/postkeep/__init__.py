"""Postkeep: a byte-exact mail store with redacted, searchable text."""
