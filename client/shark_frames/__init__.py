"""What the client and the server share, so that they agree on a caller's frames and folders."""
