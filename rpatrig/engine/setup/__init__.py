"""Adding, editing and deleting what users set up."""
