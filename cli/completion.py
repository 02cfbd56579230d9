"""What the shell offers for a parameter. It reads only `SYNCD_HOME`, so a drive that hangs cannot hold it up."""

import sqlite3
from collections.abc import Iterable

from cli.libraries import every, named
from cli.output import VERSION_LENGTH
from syncd.errors import SyncdError
from syncd.home.folder import Home

# Their PATH is not a note's. With nothing offered, the shell offers its own files.
_OF_THE_DISK = ("merge", "library add")
_NEWEST = 50


def candidates(command: str, parameter: str, start: str, library: str | None, path: str | None) -> list[str]:
    try:
        found = _known(command, parameter, start, library, path)
        return sorted({word for word in found if word.startswith(start) and word.isprintable()})
    except (SyncdError, OSError, sqlite3.Error):
        return []


def _known(command: str, parameter: str, start: str, library: str | None, path: str | None) -> Iterable[str]:
    if parameter == "agent":
        return _agents(command)
    if parameter == "library" or (command, parameter) == ("library remove", "name"):
        return [home.name for home in every()]
    if parameter in ("path", "words") and command not in _OF_THE_DISK:
        return _next_parts(named(library), start)
    if parameter in ("id", "ids") or (
        command in ("machine approve", "machine revoke") and parameter == "name"
    ):
        return [id for home in every(library) for id in _ids(home, command)]
    if command in ("cat", "restore", "diff") and parameter in ("version", "first", "second"):
        return [version for home in every(library) for version in _versions(home, path, start)]
    return []


def _agents(command: str) -> Iterable[str]:
    from resolver.contract import HUMAN
    from syncd.home.policy import load_policy

    agents = policy.contract.agents if (policy := load_policy(Home())) else ()
    return agents if command in ("connect", "disconnect", "grant", "mcp", "hook") else (*agents, HUMAN)


def _next_parts(home: Home, start: str) -> Iterable[str]:
    """One folder at a time. The index holds the names with any secret masked."""
    from syncd.data.search.reader import Reader

    with Reader(home.index) as reader:
        paths = reader.versions()
    return (path[: path.find("/", len(start)) + 1 or None] for path in paths)


def _ids(home: Home, command: str) -> Iterable[str]:
    from resolver.cases import conflict_id
    from syncd.actions.machine import reading
    from syncd.actions.undoing import decisions

    with reading(home) as engine:
        if command.startswith("alerts"):
            return [incident.alert.id for incident in engine.alerts.incidents()]
        if command in ("conflicts", "resolve"):
            return [conflict_id(key) for key in engine.inventory.copies]
        if command.startswith("machine"):
            return [machine.name for machine in engine.trust.machines()]
        if command == "undo":
            return [signed.record.id for signed in decisions(engine)[:_NEWEST]]
    return []


def _versions(home: Home, path: str | None, start: str) -> Iterable[str]:
    """The newest of one note, or of all, as `history` shows them."""
    from syncd.actions.machine import reading
    from syncd.data.journal.records import RECENT_RECORDS

    with reading(home) as engine:
        sighted = (sighting.state.version for sighting in engine.journal.sighted(path or "", RECENT_RECORDS))
        versions = [
            version
            for version in (sighted if path else engine.history.versions())
            if version.startswith(start)
        ]
    return [version[:VERSION_LENGTH] for version in versions[-_NEWEST:] if version]
