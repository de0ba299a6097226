"""Error bounds, and what a computation's operators say about its rounding."""
