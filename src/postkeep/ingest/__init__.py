"""The one way in: the gateway, the redacting reader and the backfill."""
