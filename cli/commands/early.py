"""The help and the completion of the two commands that `cli.main` starts without typer."""

import sys
from typing import Annotated

import typer

from cli.options import Json, Library
from cli.search import SURFACES, main


def search(
    query: Annotated[list[str], typer.Argument(help="Any text. After `--`, even the name of an option.")],
    limit: Annotated[int, typer.Option(metavar="N", help="The most passages to show.")] = 10,
    wiki: Annotated[bool, typer.Option("--wiki", help="Search the wiki too.")] = False,
    surface: Annotated[
        str | None, typer.Option("--surface", metavar="NAME", help=f"Only one of {', '.join(SURFACES)}.")
    ] = None,
    lane: Annotated[str | None, typer.Option(help="Only this lane, such as claude.")] = None,
    type: Annotated[str | None, typer.Option(help="Only notes of this type, such as decision.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Only notes dated or changed since then, such as 3d.")
    ] = None,
    library: Library = None,
    json: Json = False,
) -> None:
    """Find passages in the notes, best first, by a word, a name, a #tag or a whole question."""
    raise typer.Exit(main(sys.argv[2:]))


def hook(agent: Annotated[str, typer.Option(help="The agent that is calling.")]) -> None:
    """Guard and sign an agent's write. Agents call it, with the payload on standard input."""
    from syncd.agents import hook

    raise typer.Exit(hook.main(["--agent", agent]))
