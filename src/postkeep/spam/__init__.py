"""Spam signals, the learner, sidecars, the classifier and its runs."""
