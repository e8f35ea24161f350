"""An account's run, and the supervisor that repeats it."""
