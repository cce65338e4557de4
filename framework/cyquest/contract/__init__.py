"""What plugins write, and how it is found. Nothing here runs a search."""
