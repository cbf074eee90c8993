"""Changes to the order of execution, and whether they keep the results."""
