"""Reads a run's folder back: loading, export, verification and the report."""
