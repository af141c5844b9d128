"""A job from its table to its outcome. `run.py` drives it through the rounds."""
