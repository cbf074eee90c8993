"""Dependences: which executions must stay in order, and what that means for loops."""
