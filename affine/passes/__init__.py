"""Passes and analyses on the tree. They serve every front end, and know no isl."""
