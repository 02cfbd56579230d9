"""What a newcomer already has on this computer: SeaDrive libraries, trees in them, and agents."""

import json
import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from resolver.tree_files import MARKER
from syncd import platforms
from syncd.actions import seadrive
from syncd.agents.state import FOLDERS, agent_folder, connections
from syncd.data.tree.time_limit import Workers
from syncd.home.folder import Home

_PATIENCE = 10.0
# Where SeaDrive is by default on Linux, Windows and macOS, in case the system does not say.
_USUAL = ("SeaDrive", "seadrive_root", "Library/CloudStorage/SeaDrive*")


class Place(NamedTuple):
    path: str
    founded: bool  # A tree to join. Otherwise a library, to found one in.


def places() -> list[Place]:
    """Trees first. Only names are listed, so nothing is downloaded, and a mount that hangs is left out."""
    workers, mounted, found = Workers(_PATIENCE), list[Path](), set()
    with suppress(OSError):
        mounted += map(Path, workers.call(places, platforms.system.seadrive_roots))
    with suppress(OSError):
        mounted += workers.call("", lambda: [root for name in _USUAL for root in Path.home().glob(name)])
    for root in dict.fromkeys(mounted):
        with suppress(OSError):
            found.update(workers.call(root, partial(_places_under, root)))
    return sorted(found, key=lambda place: (not place.founded, place.path))


def _places_under(root: Path) -> list[Place]:
    found = []
    for library in seadrive.libraries(root):
        if os.path.exists(library / MARKER):
            found.append(Place(str(library), True))
        else:
            found += [
                Place(str(folder), True)
                for folder in seadrive.folders(library)
                if os.path.exists(folder / MARKER)
            ]
            found.append(Place(str(library), False))
    return found


def may_use_obsidian_sync(tree: str) -> bool:
    """Whether it lies in a vault that has not switched that plugin off. Only Obsidian knows if it is signed in."""
    try:
        return Workers(_PATIENCE).call(tree, partial(_in_vault_with_sync, Path(tree)))
    except OSError:
        return False


def _in_vault_with_sync(tree: Path) -> bool:
    for folder in (tree, *tree.parents):
        if os.path.isdir(folder / ".obsidian"):
            try:
                plugins = json.loads((folder / ".obsidian/core-plugins.json").read_bytes())
            except (OSError, ValueError):
                return True
            # Older releases list only the plugins that are on.
            return bool(plugins.get("sync", True)) if isinstance(plugins, dict) else "sync" in str(plugins)
    return False


def unconnected_agents(home: Home) -> list[str]:
    connected = connections(home)
    return [
        agent
        for agent in FOLDERS
        if agent not in connected and (os.path.isdir(agent_folder(agent)) or shutil.which(agent))
    ]
