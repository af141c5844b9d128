"""The processes that do a request's heavy work, so that the API's own stays small and prompt.

`pool` runs a task when `turns` says that it is its caller's turn, in one of the workers that `crew` keeps.
`worker` is the API's handle on one process, which multiprocessing's fork server starts, and `process` is what
runs in it, within a `time_limit`.
"""
