"""The days of calendars."""

from collections.abc import Iterable, Mapping
from datetime import date

from rpatrig.model.calendars import WEEKDAYS, WorkCalendar
from rpatrig.model.definitions import Calendar
from rpatrig.store import catalog
from rpatrig.store.backends.database import Database

_LAST_DAY = "(SELECT max(day) FROM calendar_days WHERE calendar = calendars.name)"
ENDING_BEFORE = f"""
    NOT complete AND {_LAST_DAY} < ?
    AND EXISTS (SELECT 1 FROM triggers WHERE calendar = calendars.name AND NOT disabled)"""


def load(db: Database, calendar: Calendar, first: date = date.min, last: date = date.max) -> WorkCalendar:
    days_off: dict[date, str] = {}
    working_days: dict[date, str] = {}
    sql = "SELECT day, name, working FROM calendar_days WHERE calendar = ? AND day BETWEEN ? AND ? ORDER BY day"
    for day, name, working in db.rows(sql, (calendar.name, first.isoformat(), last.isoformat())):
        (working_days if working else days_off)[date.fromisoformat(day)] = name
    weekend = None
    if calendar.weekend is not None:
        weekend = frozenset(number for number, day in enumerate(WEEKDAYS) if day in calendar.weekend)
    return WorkCalendar(calendar.name, weekend, days_off, working_days)


def put_days(db: Database, calendar: str, days: Mapping[date, str], *, working: bool) -> None:
    sql = """
        INSERT INTO calendar_days (calendar, day, name, working) VALUES (?, ?, ?, ?)
        ON CONFLICT (calendar, day) DO UPDATE SET name = excluded.name, working = excluded.working"""
    for day, name in days.items():
        db.run(sql, (calendar, day.isoformat(), name, working))


def remove_days(db: Database, calendar: str, days: Iterable[date]) -> None:
    for day in days:
        db.run("DELETE FROM calendar_days WHERE calendar = ? AND day = ?", (calendar, day.isoformat()))


def ending_before(db: Database, year: int) -> list[tuple[Calendar, date]]:
    """Return the calendars in use that list days, but none from this year on, each with its last."""
    sql = f"SELECT name, {_LAST_DAY} FROM calendars WHERE {ENDING_BEFORE} ORDER BY name"
    return [(catalog.get(db, Calendar, name), date.fromisoformat(day)) for name, day in db.rows(sql, (f"{year}",))]
