"""A finished job as one HTML file that needs no network. The service's pages use its templates too."""
