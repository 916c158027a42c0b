"""Removing old runs that only repeat what the graph already holds."""
