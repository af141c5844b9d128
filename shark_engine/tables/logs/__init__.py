"""Logs of one event to a line."""
