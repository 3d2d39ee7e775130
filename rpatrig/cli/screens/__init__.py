"""Output that is drawn for people: the dashboard, timelines, months and the event log."""
