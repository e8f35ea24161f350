"""IMAP: `wire` frames it, `connection` signs in, `listing` finds what changed, and `consumer` fetches."""
