"""Source text: positions in it, the scanner, directives in comments, and the limits on input."""
