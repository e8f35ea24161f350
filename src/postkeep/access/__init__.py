"""The one way out: scopes, tokens, the egress guard and the views that callers get."""
