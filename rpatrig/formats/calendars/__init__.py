"""Files of days off: CSV and iCalendar."""
