"""From a file's bytes to its text: archives, compression and encodings."""
