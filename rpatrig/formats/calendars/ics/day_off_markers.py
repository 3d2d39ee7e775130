"""How holiday feeds say that an entry is not a day off."""

import re
from collections.abc import Mapping
from typing import NamedTuple

APPLE_DAY = "X-APPLE-SPECIAL-DAY"

_OBSERVANCE = "(?:Observance|Gedenktag|节假日|祭日|기념일|Celebración|Journée d['’]observance|Data comemorativa|त्योहार)"


class Marker(NamedTuple):
    """A pattern in an entry's field that shows it to be no day off."""

    field: str
    pattern: str  # searched for in that field, in any letter case
    reason: str = ""  # why the entry is left out; without one, it is a working day
    producer: str = ""  # if given, the marker holds only where PRODID has this


MARKERS = (
    Marker(APPLE_DAY, "^ALTERNATE-WORKDAY$"),
    Marker(APPLE_DAY, "^(?!WORK-HOLIDAY$)", "the feed does not mark it as a day off"),
    # Never DESCRIPTION, where real holidays quote the whole decree. 不 is "not".
    Marker("SUMMARY", "(?<!不)(?<!不用)(?<!无需)(?:上班|[补補]班)"),
    Marker("SUMMARY", r"^\* Сокращ[её]нный день"),
    Marker("SUMMARY", r"\[Not a public holiday\]", "the feed marks it as not a public holiday"),
    Marker("DESCRIPTION", f"^{_OBSERVANCE}", "the feed marks it as an observance", producer="Google"),
    # Copies of Google's feeds lose their PRODID. But "Observance of Christmas Day" is a day off.
    Marker("DESCRIPTION", rf"^{_OBSERVANCE}(?! *\w)", "the feed marks it as an observance"),
)


def find_marker(fields: Mapping[str, str], producer: str = "") -> Marker | None:
    """Return the first marker in an entry's fields. An ordinary day off has none."""
    for marker in MARKERS:
        applies = marker.field in fields and marker.producer in producer
        if applies and re.search(marker.pattern, fields[marker.field], re.IGNORECASE):
            return marker
    return None
