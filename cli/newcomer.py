"""`init` with no path: find what is on this computer, and ask the way to a working set-up."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import typer

from cli.commands.agents import connect
from cli.commands.service import install
from cli.options import at_terminal
from cli.output import say_json, tell
from resolver.tree_files import MARKER
from syncd.actions import enrolment
from syncd.errors import SyncdError
from syncd.health.checkup.surroundings import Place, places, unconnected_agents
from syncd.health.service.managers import service_for, state_of
from syncd.home.folder import Home
from syncd.platforms import native

Enrol = Callable[[str, str | None], None]  # Takes the tree, and the machine's name.


def walk_through(found: Enrol, join: Enrol, name: str | None, *, yes: bool, json: bool) -> None:
    home = Home()
    if json or not at_terminal():
        _describe(home, json)
        raise typer.Exit(2)
    if enrolment.current_name(home):
        tell(f"This machine already belongs to the tree at {home.membership().tree}.")
    else:
        root = _choose(home, places())
        name = _ask_name() if name is None and not yes else name
        (join if os.path.exists(os.path.join(root, MARKER)) else found)(root, name)
    for agent in unconnected_agents(home):
        if typer.confirm(f"\n{agent} is installed. See what connecting it would change?", True, err=True):
            with _optional():
                connect(agent)
    service = service_for(home)
    state = state_of(service)
    if not state.available:
        tell("")
        tell(f"No service manager answers here. Have your login or supervisor run: {service.by_hand}")
    elif not state.enabled and typer.confirm("\nStart syncd now, and at each login?", True, err=True):
        with _optional():
            install()
    tell("")
    tell(
        "`syncd status` shows how things stand. On each other machine, run `syncd init` and choose this tree."
    )


def _describe(home: Home, json: bool) -> None:
    """Nobody can be asked, and a library is never chosen by a guess."""
    known, agents = places(), unconnected_agents(home)
    tell("syncd: name the synced folder that holds the notes, or run `syncd init` at a terminal.")
    if json:
        say_json({"places": [place._asdict() for place in known], "agents": agents})
        return
    for place in known:
        tell(f"  syncd {'join' if place.founded else 'init'} {shlex.quote(place.path)}")
    if not known:
        tell("No SeaDrive library was found. Any synced folder will do: `syncd init TREE`.")
    if agents:
        tell("Then, for the agents that are installed:")
    for agent in agents:
        tell(f"  syncd connect {agent}")


def _choose(home: Home, known: Sequence[Place]) -> str:
    tell("syncd keeps your agents' memory in one synced folder, the tree.")
    for number, place in enumerate(known, 1):
        tell(f"  {number}. {place.path}  ({'a tree to join' if place.founded else 'a SeaDrive library'})")
    if not known:
        tell("No SeaDrive library was found. A folder of Syncthing, Nextcloud or Dropbox will do as well.")
    numbered = {str(number): place for number, place in enumerate(known, 1)}
    while True:
        answer = _unquoted(typer.prompt("A number, or a path" if known else "The folder's path", err=True))
        if chosen := numbered.get(answer):
            answer = chosen.path
            if not chosen.founded:
                folder = typer.prompt("A folder in it, or . for the whole library", ".", err=True)
                answer = os.path.join(answer, _unquoted(folder).lstrip("/\\"))
        elif answer.isdecimal():
            tell(f"Nothing is listed as {answer}.")
            continue
        with _optional():
            root = enrolment.tree_root(home, answer)
            if os.path.isdir(root) or typer.confirm("That folder does not exist. Make it?", True, err=True):
                return root


def _ask_name() -> str:
    while True:
        answer = typer.prompt(
            "A name for this machine, such as laptop", enrolment.machine_name(None), err=True
        )
        with _optional():
            return enrolment.machine_name(answer.strip())


def _unquoted(answer: str) -> str:
    """A folder that is dragged into a terminal comes quoted for a shell."""
    answer = answer.strip()
    if len(answer) > 1 and answer[0] == answer[-1] and answer[0] in "'\"":
        return answer[1:-1]
    return answer if native.WINDOWS else answer.replace("\\ ", " ")


@contextmanager
def _optional() -> Iterator[None]:
    """A step that fails or is declined does not end the walk."""
    try:
        yield
    except SyncdError as error:
        tell(f"syncd: {error}")
