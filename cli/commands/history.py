"""`history`, `cat`, `restore` and `blame`."""

from contextlib import suppress
from typing import Annotated

import typer

from cli import libraries
from cli.options import Json, Library, at_terminal
from cli.output import VERSION_LENGTH, iso_time, local_time, say, say_bytes, say_json, say_table, tell
from syncd.actions import acts, human, provenance
from syncd.actions.machine import reading, working
from syncd.actions.provenance import Account
from syncd.errors import SyncdError

Note = Annotated[str, typer.Argument(help="The note.")]
Version = Annotated[str, typer.Argument(help="From `syncd history`. Its first six characters or more.")]


def _fields(account: Account) -> dict[str, object]:
    return {
        "version": account.version,
        "author": account.author,
        "subagent": account.subagent or None,
        "machine": account.machine or None,
        "evidence": account.evidence,
        "time": iso_time(account.time),
        "trespass": account.trespass,
    }


def _who(account: Account) -> str:
    author = account.author + (f"/{account.subagent}" if account.subagent else "")
    evidence = "" if account.evidence == "none" else f" ({account.evidence})"
    return author + (f" on {account.machine}" if account.machine else "") + evidence


def history(
    path: Annotated[
        str | None, typer.Argument(help="The note. Without it, deleted notes are listed.")
    ] = None,
    browse: Annotated[
        bool, typer.Option("--browse", help="Page through them on a screen, and restore one.")
    ] = False,
    library: Library = None,
    json: Json = False,
) -> None:
    """List a note's versions, newest first, those from conflict copies included."""
    if browse and (path is None or json or not at_terminal()):
        raise typer.BadParameter("--browse needs a PATH and a terminal, and goes without --json")
    if path is None:
        _list_deleted(library, json)
        return
    home, where = libraries.note(path, library)
    with working(home) as engine:
        versions = provenance.versions(engine, where)
    if browse:
        from cli.review.versions import Versions, VersionsAlone

        VersionsAlone(Versions(home, where)).run()
        return
    if json:
        fields = [
            {
                **_fields(version.account),
                "path": version.path,
                "copy": version.copy or None,
                "current": version.current,
            }
            for version in versions
        ]
        say_json(libraries.tagged(home, fields))
        return
    rows: list[tuple[object, ...]] = []
    for _, account, copy, current in versions:
        remarks = {"current": current, "trespass": account.trespass, f"in {copy}": bool(copy)}
        remark = ", ".join(word for word, holds in remarks.items() if holds)
        rows.append((account.version[:VERSION_LENGTH], local_time(account.time), _who(account), remark))
    say_table(rows)


def _list_deleted(library: str | None, json: bool) -> None:
    deleted = []
    for home in libraries.every(library):
        with working(home) as engine:
            deleted += [(time, home, path, version) for path, version, time in provenance.deleted(engine)]
    deleted.sort(key=lambda row: -row[0])
    if json:
        rows = (
            (home, {"path": path, "version": version, "time": iso_time(time)})
            for time, home, path, version in deleted
        )
        say_json([libraries.tagged(*row) for row in rows])
    elif deleted:
        say_table(
            [
                (version[:VERSION_LENGTH], local_time(time), libraries.shown(home, path))
                for time, home, path, version in deleted
            ]
        )
        tell("`syncd restore PATH VERSION` puts one back.")
    else:
        tell("No note has been deleted. `syncd history PATH` lists the versions of one.")


def cat(version: Version) -> None:
    """Print a version's exact bytes."""
    *others, first = reversed(libraries.every())
    for home in others:
        with suppress(SyncdError), reading(home) as engine:
            return say_bytes(engine.history.find(version)[1])
    with reading(first) as engine:
        return say_bytes(engine.history.find(version)[1])


def restore(path: Note, version: Version, library: Library = None, json: Json = False) -> None:
    """Put a version back. What the note holds now stays in the history."""
    home, where = libraries.note(path, library)
    with working(home, survey=False) as engine, acts.recorded(engine, f"the restore of {where}"):
        found, data = engine.history.find(version)
        replaced = human.restore(engine, where, data).replaced
    if json:
        say_json(
            libraries.tagged(
                home, {"path": where, "version": found, "replaced": replaced and replaced.version}
            )
        )
    else:
        was = f" It was {replaced.version[:VERSION_LENGTH]}." if replaced else ""
        say(f"Restored {where} to {found[:VERSION_LENGTH]}.{was}")


def blame(path: Note, library: Library = None, json: Json = False) -> None:
    """Show who wrote each line of a note, and on what evidence."""
    home, where = libraries.note(path, library)
    with working(home) as engine:
        lines = provenance.blame(engine, where)
    if json:
        say_json(
            [{"line": at, "text": text, **_fields(account)} for at, (text, account) in enumerate(lines, 1)]
        )
        return
    width, digits = max((len(_who(account)) for _, account in lines), default=0), len(str(len(lines)))
    for at, (text, account) in enumerate(lines, 1):
        say(
            f"{account.version[:8]} {local_time(account.time)[:16]} {_who(account):{width}} {at:{digits}}  {text}"
        )
