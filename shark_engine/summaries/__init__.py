"""What is counted on all of a job's rows. Each summary has `of`, `merge` and `finish`; see `summary.py`."""
