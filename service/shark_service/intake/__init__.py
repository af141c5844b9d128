"""From a request's bytes to a recorded job, batch or dataset."""
