"""The query language and the indexes, which are caches that follow the store's change log."""
