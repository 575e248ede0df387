"""What `fit` does with data: one pass to survey it, then epochs of blocks of batches."""
