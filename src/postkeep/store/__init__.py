"""The system of record, and the only SQL."""
