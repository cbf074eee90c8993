"""Integer terms and conditions, and their sets in isl. Nothing here knows an op."""
