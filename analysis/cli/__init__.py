"""The command line: its commands, configuration, finding files, and worker processes."""
