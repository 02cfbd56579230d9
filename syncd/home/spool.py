"""Writes that hooks have witnessed, kept in the home until the engine has recorded them.

A report is one file: a line of JSON, then the bytes before the write and the bytes after it.
"""

import json
import os

from resolver.light import NamedTuple
from syncd.errors import NewerFormatError
from syncd.home.folder import Home, write_private

FORMAT = 2
_SUFFIX = ".report"
DAMAGED = ".damaged"  # Added to the name of a report that cannot be read.


class Snapshot(NamedTuple):
    data: bytes
    mtime_ns: int
    time: float = 0.0  # When it was read, if that is known.


class WriteReport(NamedTuple):
    path: str  # Relative to the tree.
    agent: str
    before: Snapshot | None  # None if there was no such file.
    after: Snapshot | None  # None if the write deleted it.
    time: float
    evidence: str = "signed"
    subagent: str = ""
    exact: bool = True  # False if the file was not read before the write, so that `before` says nothing.
    informed: bool = False  # The writer had in view every line that it removed.


def submit(home: Home, report: WriteReport) -> None:
    header = {"format": FORMAT, **report._asdict()}
    for name, side in (("before", report.before), ("after", report.after)):
        header[name] = side and (len(side.data), side.mtime_ns)
    header["looked"] = report.before.time if report.before else 0.0
    body = b"".join(side.data for side in (report.before, report.after) if side)
    os.makedirs(home.spool, mode=0o700, exist_ok=True)
    name = f"{report.time:020.6f}-{os.urandom(4).hex()}{_SUFFIX}"
    write_private(os.path.join(home.spool, name), json.dumps(header).encode() + b"\n" + body)


def waiting(home: Home) -> list[str]:
    """The reports' files, oldest first."""
    return _files(home, _SUFFIX)


def damaged(home: Home) -> list[str]:
    return _files(home, DAMAGED)


def _files(home: Home, suffix: str) -> list[str]:
    try:
        names = os.listdir(home.spool)
    except FileNotFoundError:
        return []
    return [os.path.join(home.spool, name) for name in sorted(names) if name.endswith(suffix)]


def load(file: str) -> WriteReport:
    """Raises ValueError if the report is damaged."""
    with open(file, "rb") as source:
        try:
            header = json.loads(source.readline())
            if (version := header.pop("format")) > FORMAT:
                raise NewerFormatError("this hook report", version, FORMAT, file)
            for name in ("before", "after"):
                if header[name] is not None:
                    size, mtime_ns = header[name]
                    time = header.get("looked", 0.0) if name == "before" else 0.0
                    header[name] = Snapshot(source.read(size), mtime_ns, float(time))
                    if len(header[name].data) != size:
                        raise ValueError("it is cut short")
            return WriteReport(
                **{name: value for name, value in header.items() if name in WriteReport._fields}
            )
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError("its header is incomplete") from error
