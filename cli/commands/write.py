"""`write`: a signed write, for scripts and for agents that have no hook."""

import os
import sys
from typing import Annotated

import typer

from cli import libraries
from cli.options import Json, Library, Yes, at_terminal, confirm
from cli.output import say_json, tell
from resolver.tree_files import NOTE_LIMIT
from syncd import platforms
from syncd.actions import human
from syncd.actions.machine import working
from syncd.errors import SyncdError
from syncd.home.folder import Home


def write(
    path: Annotated[str, typer.Argument(help="The note.")],
    agent: Annotated[str, typer.Option(help="Who is writing: an agent's name, or `human`.")],
    append: Annotated[bool, typer.Option("--append", help="Add to the end of the note.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Let a trespass through, recorded as one.")] = False,
    yes: Yes = False,
    library: Library = None,
    json: Json = False,
) -> None:
    """Write a note from standard input, signed and checked against the contract."""
    if path.endswith(("/", os.sep)):
        raise SyncdError("this names a folder", path=path, remedy="Add the note's name.")
    home, where = libraries.note(path, library)
    if at_terminal():
        tell(f"Type the text, and end it with {platforms.system.end_of_input}.")
    data = sys.stdin.buffer.read(NOTE_LIMIT + 1) if sys.stdin else b""
    over = None if append or yes or data.strip() else _agreed_to_empty(home, where)
    with working(home, survey=False) as engine:
        sighting = human.write(engine, where, data, agent, append, force, over=over)
    if json:
        fields = {
            "path": where,
            "version": sighting.state.version,
            "agent": agent,
            "trespass": sighting.trespass,
        }
        say_json(libraries.tagged(home, fields))
    else:
        tell(f"Wrote {where} as {agent}" + (", and recorded it as a trespass." if sighting.trespass else "."))


def _agreed_to_empty(home: Home, path: str) -> bytes:
    """What the note holds. No input most often means that the command before the pipe has failed."""
    with working(home, survey=False) as engine:
        human.check_path(path)
        held = human.current(engine, path) or b""
    if held.strip():
        tell(f"{path}: standard input held no text, so this would empty the note.")
        confirm("Empty it?", yes=False)
    return held
