"""What keeps the source easy to find one's way in. The layers are import-linter's."""

from collections import Counter

from tests.support.shell import ROOT

SOURCES = list((ROOT / "rpatrig").rglob("*.py"))


def test_no_folder_but_that_of_the_commands_has_over_20_files():
    sizes = Counter(str(path.parent.relative_to(ROOT)) for path in SOURCES)
    assert [folder for folder, size in sizes.items() if size > 20] == ["rpatrig/cli/commands"]


def test_no_error_is_raised_without_a_class_of_its_own():
    raising = [path.name for path in SOURCES if "raise RpatrigError(" in path.read_text()]
    assert (raising, len(SOURCES) > 100) == ([], True)
