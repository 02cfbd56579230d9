"""What the agents' own settings say about whose memory lies where in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from resolver.contract import INDEX, NOTES, STARTUP
from syncd.actions.proposal import Claim
from syncd.agents import own_files
from syncd.agents.state import FOLDERS, HERMES_FILES, agent_folder
from syncd.agents.wiring.documents import Document
from syncd.agents.wiring.settings import MEMORY
from syncd.data.tree.paths import inside
from syncd.errors import SyncdError
from syncd.platforms import native


def claims_on(tree: str) -> list[Claim]:
    """The strongest first: where an agent keeps its memory says more than what it is told to read."""
    kept = [
        Claim(agent, path, reason, keeps=True)
        for agent in FOLDERS
        for place, reason in _memory_places(agent, agent_folder(agent))
        if (path := inside(tree, place)) is not None
    ]
    return kept + [claim for agent in FOLDERS for claim in _read_by(agent, tree)]


def _memory_places(agent: str, folder: str) -> Iterator[tuple[str, str]]:
    if agent != "claude":
        places = [Path(folder, "memories")]
        places += [places[0] / name for name in HERMES_FILES]
    elif chosen := _chosen_folder(folder):
        yield os.path.expanduser(chosen), f"its `{MEMORY}` is there"
        return
    else:
        projects = sorted(Path(folder).glob("projects/*"))
        places = [place for project in projects for place in (project / NOTES, project / NOTES / INDEX)]
    for place in places:
        if native.is_link(str(place)):
            yield str(place), f"{place} leads there"


def _chosen_folder(folder: str) -> str | None:
    try:
        chosen = Document(Path(folder, "settings.json")).get(MEMORY)
    except SyncdError:
        return None  # `connect` says what is wrong with it.
    return chosen if isinstance(chosen, str) else None


def _read_by(agent: str, tree: str) -> Iterator[Claim]:
    files = own_files.instructions(agent, agent_folder(agent))
    home = os.path.realpath(Path.home())
    spellings = {tree, f"~/{below}" if (below := inside(home, tree)) else tree}
    for file in files:
        if (path := inside(tree, file)) is not None:
            yield Claim(agent, path, f"{files[0]} loads it")
        text = own_files.text_of(file).replace("\\ ", " ").replace("$HOME/", "~/")
        for name in (STARTUP, INDEX, f"{NOTES}/"):
            if any(f"{root}/{name}" in text for root in spellings):
                yield Claim(agent, name.rstrip("/"), f"{file} names it")
