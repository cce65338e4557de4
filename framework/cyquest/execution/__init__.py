"""Runs and sweeps over many polytopes, and the folders that they write."""
