"""Jobs at work: starting, ending and controlling them."""
