"""Attachments as documents."""
