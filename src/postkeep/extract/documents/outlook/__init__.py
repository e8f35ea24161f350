"""Outlook keeps a message as MAPI properties. `msg`, `pst` and `tnef` read them, and `compose` makes mail of them."""
