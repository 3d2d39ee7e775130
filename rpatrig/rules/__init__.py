"""Pure decisions. Time is an argument, and nothing here touches a database."""
