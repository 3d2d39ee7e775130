"""Dates as people write them."""

from datetime import date

import pytest

from rpatrig.formats.dates import parse_date
from rpatrig.model.errors import RpatrigError


@pytest.mark.parametrize(
    "text", ["2027/12/24", "2027 12 24", "20271224", "12/24/2027", "24 Dec 2027", "Friday, December 24th, 2027"]
)
def test_date_is_read_in_any_unambiguous_spelling(text):
    assert parse_date(text) == date(2027, 12, 24)


@pytest.mark.parametrize("text", ["24 Dec", "24.12.27", "2027-02-30", "Mon 24 Dec 2027", "46745", ""])
def test_date_is_never_completed_or_corrected(text):
    with pytest.raises(RpatrigError):
        parse_date(text)
