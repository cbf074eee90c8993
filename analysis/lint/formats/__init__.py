"""The formats in which reports are written."""
