"""The processes that do a request's heavy work, so that the API's own stays small and prompt.

`pool` decides when a task runs, where, and within how much memory. `worker` is the API's handle on one
process, which multiprocessing's fork server starts, and `process` is what runs in it.
"""
