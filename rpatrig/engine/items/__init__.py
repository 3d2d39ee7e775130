"""Items at work: adding, claiming, finishing and retrying them."""
