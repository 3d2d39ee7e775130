"""Answering a completion script: splitting its line, and quoting the suggestions for its shell."""

import re
import shlex

from rpatrig.cli import output
from rpatrig.cli.completion.suggestions import suggest

_WITHIN_QUOTES = {
    "'": str.maketrans({"'": r"'\''"}),
    '"': str.maketrans({"!": r'"\!"', **{character: f"\\{character}" for character in '"$`\\'}}),
}


def _split(line: str) -> tuple[list[str], str]:
    """Split an unfinished line into words, of which the last may be empty, and the quote that is still open."""
    for quote in ("", '"', "'"):
        try:
            *words, last = shlex.split(f"{line}_{quote}")
        except ValueError:
            continue
        return [*words, last[:-1]], quote
    return [""], ""


def _for_bash(text: str, quote: str) -> str:
    """Quote a completion for bash, which puts it on the line just as it is."""
    if not quote:
        return re.sub(r"[^\w@%+=:,./-]", r"\\\g<0>", text)
    text = text.translate(_WITHIN_QUOTES[quote])
    return text + quote * text.endswith(quote)  # Readline would take that one for the closing quote.


def print_answer(shell: str, line: str, word: str) -> None:
    """Print what can complete a line, in the form that this shell's script reads."""
    words, quote = _split(line)
    kind, typed, found = suggest(words[1:-1], words[-1])
    print(kind)
    # Bash replaces only what follows the last ":", "=" or opening quote.
    kept = max(0, len(typed) - len(_split(quote + word)[0][-1]))
    for text, meaning in found.items():
        if output.safe(text) != text:
            continue  # A line break or an escape code cannot be put on a command line as text.
        if shell == "bash":
            print(_for_bash(text[kept:], quote))
        elif shell == "zsh":
            print(re.sub(r"[\\:]", r"\\\g<0>", text) + (f":{meaning}" if meaning else ""))
        else:
            print(text + (f"\t{meaning}" if meaning else ""))
