"""How an encoder leaves Python, and the proof that it still computes the same."""
