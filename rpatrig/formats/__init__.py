"""Outside files, to and from records."""
