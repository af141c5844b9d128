"""The `shark` command, which wires the other packages together."""
