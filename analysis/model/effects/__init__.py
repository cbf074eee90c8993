"""What ops and calls read and write."""
