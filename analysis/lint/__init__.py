"""The command line: finding files, turning checks into findings, and reporting them."""
