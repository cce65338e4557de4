"""What plugins write, and how batches of states are scored. Nothing here runs a search."""
