"""Distinct threefolds, by their Wall data: the Hodge numbers, kappa and c2."""
