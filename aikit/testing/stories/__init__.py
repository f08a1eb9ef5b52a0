"""Searching for a *story*: a script of ticks, events and writes that leads to some ending.

The `director` makes scripts up, a `playthrough` runs one on the real engine, and `shortening` cuts
down the one that got there.
"""
