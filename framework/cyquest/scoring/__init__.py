"""Scores batches of states on one polytope, and caches what is derived from them."""
