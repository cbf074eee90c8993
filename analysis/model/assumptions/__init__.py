"""What users and assertions state, and where it holds."""
