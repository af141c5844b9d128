"""From a request's bytes to a recorded job, batch or dataset.

In the API's process, `receiving` streams the body to disk. In a request worker, `jobs`, `batches` or
`datasets` then has it parsed and checked, and records it.
"""
