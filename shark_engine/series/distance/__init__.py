"""Distances between rows, in a space that means the same in every job of a series."""
