"""JSON, JSON Lines, and the exports that wrap them."""
