"""The HTTP API. It checks and records work, and never fits a model."""
