"""Runs at the start of the tests, and of every Python process that they start."""

import gc

# Importing and tracing make millions of objects that stay alive. By default, Python spends a
# tenth of the time on looking for garbage among them.
gc.set_threshold(100_000)
