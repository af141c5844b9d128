"""From a request's bytes to a recorded job, batch or dataset.

In the API's process, `uploads` streams the body to disk. In a request worker, `jobs`, `batches` or `datasets`
then parses, checks and records it.
"""
