"""`merge`: the three-way merge by itself. It needs no tree."""

import os
from typing import Annotated

import typer

from cli.options import Json
from cli.output import count, say_bytes, say_json, tell
from resolver.merging import FORMATS
from resolver.sides import Merger
from resolver.tree_files import NOTE_LIMIT
from syncd.errors import SyncdError


def merge(
    base: Annotated[str, typer.Argument(help="The file that both sides started from.")],
    ours: Annotated[str, typer.Argument(help="One side. The result has its encoding and line ends.")],
    theirs: Annotated[str, typer.Argument(help="The other side.")],
    path: Annotated[str | None, typer.Option(help="The note's name, which can select its format.")] = None,
    format: Annotated[str | None, typer.Option(help=f"One of {', '.join(FORMATS)}.")] = None,
    json: Json = False,
) -> None:
    """Print the three-way merge of three files. It exits 1, with markers, if they conflict."""
    if format not in (None, *FORMATS):
        raise typer.BadParameter(f"it must be one of {', '.join(FORMATS)}", param_hint="--format")
    sides = [_read(name) for name in (base, ours, theirs)]
    merger = Merger(path or (os.path.basename(ours) if ours.endswith(".md") else "note.md"), format)
    result = merger.merge(*sides)
    if result is None:
        raise SyncdError(
            f"{ours} or {theirs} is not text, so they cannot be merged", remedy="Keep one of them."
        )
    if json:
        say_json(
            {"clean": result.clean, "text": result.text, "hunks": len(result.hunks), "reason": result.reason}
        )
    else:
        data = merger.encode(result.text, *sides[1:])
        if data is None:
            tell(f"The encoding of {ours} cannot hold the result, so it is given as UTF-8.")
        say_bytes(result.text.encode() if data is None else data)
    if not result.clean:
        tell(f"{count(len(result.hunks), 'hunk')} in conflict. {result.reason}")
        raise typer.Exit(1)


def _read(name: str) -> bytes:
    try:
        with open(name, "rb") as file:
            data = file.read(NOTE_LIMIT + 1)
    except OSError as error:
        raise SyncdError(
            f"it cannot be read ({error.strerror})", path=name, remedy="Name three files."
        ) from None
    if len(data) > NOTE_LIMIT:
        raise SyncdError(f"it is over {NOTE_LIMIT >> 20} MiB", path=name, remedy="Split it.")
    return data
