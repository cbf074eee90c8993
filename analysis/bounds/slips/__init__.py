"""Subscripts that a caller could keep in bounds, but that look like a slip beside the rest of the function.

Each axis is judged by itself and from terms alone, so it does not matter what else about the op is unknown.
A slip is only a guess at what was meant. It is reported if some execution then fails, which `evidence` finds.
"""
