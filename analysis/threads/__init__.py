"""Threads that wait for each other at barriers: their races, and the barriers that only some reach.

It works on a copy of a function that holds all that its threads do, with launches and calls inlined. Each
question is about two threads of one `Team`. The first has the team's own variables, and the second copies.
"""
