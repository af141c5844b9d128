"""Speed and memory, beside the libraries that people use now."""
