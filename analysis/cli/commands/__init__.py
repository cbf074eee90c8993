"""The subcommands. Each has `add_arguments(parser)` and `execute(arguments)`, which gives the status."""
