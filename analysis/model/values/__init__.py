"""Terms for integers that need more than one op's rule: those that loops move, and those that may wrap."""
