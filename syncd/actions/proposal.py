"""The lanes that suit a folder as it is. Only names are listed, so nothing is downloaded."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from resolver import contract_text
from resolver.contract import INDEX, NOTES, STARTUP, Contract, fold
from resolver.tree_files import is_encodable
from syncd.data.tree.files import Files, Kind
from syncd.data.tree.paths import join

_DEFAULT_OWNER = "claude"
_PROFILE = "USER.md"
_MOST_FOLDERS = 200

Listing = dict[str, Kind]


class Claim(NamedTuple):
    """An agent's settings lead to this path in the tree."""

    agent: str
    path: str
    reason: str
    keeps: bool = False  # It keeps its memory there, and does not just read it.


class Loose(NamedTuple):
    """Surfaces that lie in no lane's folder."""

    paths: tuple[str, ...]
    owner: str
    reason: str


@dataclass(frozen=True)
class Proposal:
    text: bytes
    loose: Loose | None

    @property
    def contract(self) -> Contract:
        return contract_text.parse(self.text)


def propose(files: Files, claims: Sequence[Claim] = (), owner: str | None = None) -> Proposal:
    """`owner` is the person's word on the loose surfaces. An Obsidian vault in the folder is the human's."""
    listings = _listings(files)
    vaults = [folder for folder, names in listings.items() if folder and ".obsidian" in names]
    # Further down, a name alone says too little: `projects/wiki` may well be a project.
    folders = [
        folder
        for folder, names in listings.items()
        if folder
        if "/" not in folder or folder in vaults or _surfaces(names) or contract_text.is_shared_folder(folder)
    ]
    named = contract_text.parse(contract_text.propose(folders, vaults).encode())
    base = _loose_base(listings, named)
    loose = None if base is None else _loose(listings, base, claims, owner)
    adopted = {loose.owner: list(loose.paths)} if loose else {}
    for agent, folder in _memory_folders(claims):
        taken = [path for paths in adopted.values() for path in paths]
        is_taken = any(f"{fold(folder)}/".startswith(f"{fold(path)}/") for path in taken)
        if _can_be_named(folder) and not is_taken and not named.lane_of(folder):
            adopted.setdefault(agent, []).append(folder)
    return Proposal(contract_text.propose(folders, vaults, adopted).encode(), loose)


def _listings(files: Files) -> dict[str, Listing]:
    """Of the root, and of the folders on the two levels below it."""
    found, level = {"": _kinds(files, "")}, [""]
    for _ in range(2):
        level = [
            join(folder, name)
            for folder in level
            for name, kind in sorted(found[folder].items())
            if kind is Kind.FOLDER and _can_be_named(name)
        ][: None if level == [""] else _MOST_FOLDERS]
        for folder in level:
            try:
                found[folder] = _kinds(files, folder)
            except OSError:
                found[folder] = {}
    return found


def _kinds(files: Files, folder: str) -> Listing:
    try:
        return {name: stat.kind for name, stat in files.entries(folder).items()}
    except FileNotFoundError:
        return {}


def _can_be_named(path: str) -> bool:
    # A contract reads a backslash as Windows's separator.
    return bool(path) and not path.startswith(".") and is_encodable(path) and not {"*", "\\"} & set(path)


def _surfaces(names: Listing) -> dict[str, str]:
    """The surfaces in a folder, each as it is spelled there."""
    wanted = {fold(STARTUP): STARTUP, fold(INDEX): INDEX, NOTES: NOTES}
    return {
        wanted[fold(name)]: name
        for name, kind in sorted(names.items())
        if is_encodable(name) and fold(name) in wanted
        if kind is (Kind.FOLDER if fold(name) == NOTES else Kind.FILE)
    }


def _loose_base(listings: dict[str, Listing], named: Contract) -> str | None:
    """The folder whose surfaces are in no lane: the root, or else the only memory that there is."""
    if _surfaces(listings[""]):
        return ""
    bases = [
        folder
        for folder, names in listings.items()
        if len(_surfaces(names)) > 1 or (_surfaces(names) and named.lane_of(folder))
    ]
    owners = {folder: lane.owner if (lane := named.lane_of(folder)) else None for folder in bases}
    unowned = [folder for folder in bases if owners[folder] is None]
    # Several are likely to be projects' own, and so is one beside the agent's own folder.
    return unowned[0] if len(unowned) == 1 and _DEFAULT_OWNER not in owners.values() else None


def _loose(listings: dict[str, Listing], base: str, claims: Sequence[Claim], owner: str | None) -> Loose:
    found = _surfaces(listings[base])
    paths = [join(base, found.get(name, name)) for name in (NOTES, INDEX, STARTUP)]
    if INDEX not in found and INDEX in _surfaces(listings.get(paths[0], {})):
        del paths[1]
    said = [claim for claim in claims if _concerns(claim, base, paths)]
    if owner:
        reason = "you said so"
    elif said:
        owner, reason = said[0].agent, said[0].reason
    else:
        owner, reason = _DEFAULT_OWNER, "no agent's settings say otherwise"
    if owner == "hermes" and _PROFILE in listings[base]:
        paths.append(join(base, _PROFILE))
    return Loose(tuple(paths), owner, reason)


def _concerns(claim: Claim, base: str, paths: Sequence[str]) -> bool:
    return claim.path == base or any(f"{fold(claim.path)}/".startswith(f"{fold(path)}/") for path in paths)


def _memory_folders(claims: Sequence[Claim]) -> list[tuple[str, str]]:
    """Each agent's one memory folder in the tree. Where it has several, they are its projects'."""
    folders: dict[str, set[str]] = {}
    for claim in claims:
        if claim.keeps:
            is_file = claim.path.lower().endswith(".md")
            folders.setdefault(claim.agent, set()).add(
                posixpath.dirname(claim.path) if is_file else claim.path
            )
    return [(agent, min(paths)) for agent, paths in folders.items() if len(paths) == 1]
