"""Runs units of work, in the embedded pool or under Celery."""
