"""Printing. Notes and their names are other people's text, so nothing in them may reach the terminal as a code.

`search` loads this module, so it imports little.
"""

import json
import sys
import time

_UNSAFE = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" for code in _UNSAFE if code != 9}
_ESCAPES_BUT_NEWLINE = {code: escape for code, escape in _ESCAPES.items() if code != 10}
VERSION_LENGTH = 12  # How much of a version's hash is shown.


def prepare_streams() -> None:
    """Pipes and files carry UTF-8 with plain line ends on every system. Windows would use its code page."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            piped = {} if stream.isatty() else {"encoding": "utf-8", "newline": "\n"}
            # On a terminal under LANG=C, a note's name must not end the command.
            reconfigure(errors="backslashreplace", **piped)
    if (reconfigure := getattr(sys.stdin, "reconfigure", None)) and not sys.stdin.isatty():
        # Answers to questions. PowerShell may put a byte order mark before them.
        reconfigure(encoding="utf-8-sig", errors="surrogateescape")


def printable(text: object) -> str:
    """One line, with control characters and undecodable bytes spelled out."""
    return str(text).translate(_ESCAPES).encode(errors="backslashreplace").decode()


def printable_block(text: str) -> str:
    """Like `printable`, but line ends stay."""
    escaped = text.replace("\r\n", "\n").translate(_ESCAPES_BUT_NEWLINE)
    return escaped.encode(errors="backslashreplace").decode()


def say(line: object = "") -> None:
    """One line of a report, on stdout."""
    print(printable(line))


def tell(line: object) -> None:
    """One line of progress or advice, on stderr."""
    print(printable(line), file=sys.stderr)


def say_bytes(data: bytes) -> None:
    """A file's exact bytes, unless stdout is a terminal, which would obey the codes among them."""
    if sys.stdout.isatty():
        from resolver.encoding import decode

        print(printable_block(decode(data) or data.decode(errors="backslashreplace")), end="")
    else:
        sys.stdout.buffer.write(data)


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def say_table(rows: list[tuple[object, ...]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def iso_time(seconds: float) -> str:
    """The form of every time in JSON."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
