"""All SQL, a module per noun."""
