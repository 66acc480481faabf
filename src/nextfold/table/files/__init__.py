"""The readers: the bytes of a file -> its cells, which are not yet typed."""
