"""How an agent's memory is wired, so that whatever it loaded before it loads afterwards."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from resolver.budgets import HERMES_DELIMITER
from resolver.contract import INDEX
from resolver.encoding import decode
from resolver.secrets import find
from syncd.actions.folders import is_folder, lane_layout, spelled
from syncd.agents import own_files
from syncd.agents.memories import claude, codex, hermes, lane, limits, projects
from syncd.agents.memories.mirror import notes_in
from syncd.agents.own_files import path_in, text_of
from syncd.agents.state import HERMES_FILES, ROOT, Connection
from syncd.agents.wiring.settings import Settings
from syncd.data.surfaces.layout import Layout
from syncd.data.tree.paths import inside, join
from syncd.engine.core import Engine
from syncd.errors import SyncdError
from syncd.platforms import native

_STAYS = "stays where it is"
_LINKED = "is a link into the tree, and stays one"


class Load(NamedTuple):
    """A file that the agent loads today, and how it gets that once it is connected."""

    file: str
    after: str


@dataclass(frozen=True)
class Wiring:
    connection: Connection
    lines: list[str] = field(default_factory=list)  # What happens to the memory, in sentences.
    loads: list[Load] = field(default_factory=list)
    copies: list[claude.Project] = field(default_factory=list)  # Folders to copy into the lane, once.
    names: dict[str, str] | None = None  # Of Claude Code's projects.


def instructions_loaded(agent: str, folder: str, tree: str) -> list[Load]:
    files = own_files.instructions(agent, folder)
    return [Load(file, _LINKED if native.is_link(file) and path_in(tree, file) else _STAYS) for file in files]


def unwired(settings: Settings, tree: str, connection: Connection) -> Wiring:
    settings.release_memory(tree, connection)
    displaced = None if settings.agent == "claude" else connection.displaced
    return Wiring(
        connection._replace(memory="", displaced=displaced, per_project=False, own_folder="", linked=())
    )


def wired(
    engine: Engine, settings: Settings, tree: str, connection: Connection, pooled: bool | None
) -> Wiring:
    """`pooled` is the person's word on whether Claude Code has one memory for all its projects."""
    layout = lane_layout(engine, settings.agent)
    if settings.agent == "claude":
        return _claude(engine, settings, tree, connection, layout, pooled)
    if settings.agent == "codex":
        return _codex(engine, tree, connection, layout)
    return _hermes(engine, settings, tree, connection, layout)


def _claude(
    engine: Engine, settings: Settings, tree: str, connection: Connection, layout: Layout, pooled: bool | None
) -> Wiring:
    was_pooled = bool(connection.memory) and not connection.per_project
    if pooled is False:
        settings.release_memory(tree, connection)
    chosen = settings.memory_folder()
    own = _if_absolute(chosen)
    within = path_in(tree, own) if own else None
    folders = (
        [own]
        if own
        else [projects.memory_of(connection.folder, key) for key in projects.keys_in(connection.folder)]
    )
    indexes = _indexes_in(folders)
    shelf = connection.memory if connection.per_project else spelled(engine, f"{layout.folder}/projects")
    if pooled is None:
        pooled = _pools_by_default(engine, connection, own, folders, shelf, was_pooled=was_pooled)
    if within is None and not pooled:
        kept = connection._replace(memory=shelf, per_project=True, own_folder=own, displaced=None)
        return _claude_in_place(engine, tree, kept, indexes)
    memory = (connection.memory if was_pooled else layout.base) if within is None else within
    after = connection._replace(memory=memory or ROOT, per_project=False, own_folder="")
    if not was_pooled or chosen not in (None, connection.memory_in(tree)):
        after = after._replace(displaced=chosen)
    lines = [f"Its memory is {after.memory_in(tree)}, for every project."]
    if within is not None:
        if not engine.rules.contract.may_write("claude", after.note(INDEX)):
            lines.append(
                "That is in another lane, so the hook will refuse its writes until the contract is changed."
            )
        return Wiring(after, lines, [Load(index, _STAYS) for index in indexes])
    settings.point_memory_at(after.memory_in(tree))
    copies = claude.earlier_projects(connection.folder, after.displaced, tree)
    lines += [
        f"Copy the notes in {copy.folder} ({len(copy.notes)}) to {projects.copy_of(after, copy.name)}/."
        for copy in copies
    ]
    loads = [Load(index, "comes through the hook, cut short if it is long") for index in indexes]
    return Wiring(after, lines, loads, copies)


def _if_absolute(folder: str | None) -> str:
    """Claude Code ignores a memory folder that is not."""
    path = os.path.normpath(os.path.expanduser(folder or ""))
    return path if os.path.isabs(path) else ""


def _indexes_in(folders: list[str]) -> list[str]:
    return [index for folder in folders if os.path.isfile(index := os.path.join(folder, INDEX))]


def _pools_by_default(
    engine: Engine, connection: Connection, own: str, folders: list[str], shelf: str, *, was_pooled: bool
) -> bool:
    if own:
        return was_pooled and not os.path.isdir(own)  # It names the place from which the tree has moved.
    has_some = any(native.is_link(folder) or _notes(folder) for folder in folders)
    return was_pooled or not (connection.per_project or has_some or _has_projects(engine, shelf))


def _claude_in_place(engine: Engine, tree: str, connection: Connection, indexes: list[str]) -> Wiring:
    """Its memory stays where it is, and no setting names the tree."""
    own, shelf = connection.own_folder, connection.memory
    if own and inside(own, tree) is not None:
        raise SyncdError(
            "Claude Code's memory folder holds the tree, so the two cannot be kept in step",
            path=own,
            remedy="Add --pooled to give it the lane in its place, or --no-memory.",
        )
    names = None if own else projects.with_names(connection.folder, projects.keys_in(connection.folder), {})
    lines = [] if own else [f"Each project keeps its own memory, which is kept in step with {shelf}/."]
    for source, target in claude.twin_folders(tree, connection, names or {}):
        notes = _notes(source)
        lines += [f"{source} ({len(notes)}) is kept in step with {target}/."] if notes or own else []
        lines += [
            f"{os.path.join(source, name)} seems to hold a secret, so it stays on this machine."
            for name in notes
            if find(text_of(os.path.join(source, name)), engine.rules.allowed)
        ]
    loads = [Load(index, _STAYS if path_in(tree, index) is None else _LINKED) for index in indexes]
    return Wiring(connection, lines, loads, names=names)


def _notes(folder: str) -> list[str]:
    if not os.path.isdir(folder):
        return []
    return list(notes_in(folder)) or [INDEX] * native.is_link(os.path.join(folder, INDEX))


def _has_projects(engine: Engine, shelf: str) -> bool:
    """Another machine keeps its memories by project."""
    names = engine.files.names(shelf) if is_folder(engine, shelf) else []
    return any(
        is_folder(engine, f"{shelf}/{name}/memory") for name in names if name != projects.EVERY_PROJECT
    )


def _codex(engine: Engine, tree: str, connection: Connection, layout: Layout) -> Wiring:
    source = codex.folder_of(connection.folder)
    summary = os.path.join(source, "memory_summary.md")
    within = path_in(tree, source)
    loads = [Load(summary, _STAYS if within is None else _LINKED)] if os.path.isfile(summary) else []
    if within is not None:
        line = (
            f"{source} leads into the tree, so nothing is mirrored. Codex reads through a link, but makes no "
            "new memories there: replace it with a real copy, and connect again."
        )
        return Wiring(connection._replace(memory=within or ROOT, linked=("memories",)), [line], loads)
    kept = "" if connection.linked else connection.memory
    memory = kept or spelled(engine, f"{layout.folder}/{engine.identity.name}")
    line = f"The notes in {source} are mirrored to {memory}/, one way."
    return Wiring(connection._replace(memory=memory, linked=()), [line], loads)


def _hermes(engine: Engine, settings: Settings, tree: str, connection: Connection, layout: Layout) -> Wiring:
    source = os.path.join(connection.folder, "memories")
    files = {name: os.path.join(source, name) for name in HERMES_FILES}
    linked = tuple(name for name, file in files.items() if path_in(tree, file) is not None)
    within = path_in(tree, source)
    memory = (connection.memory or _hermes_folder(engine, layout)) if within is None else within
    after = connection._replace(memory=memory or ROOT, linked=linked)
    lines, loads = [], []
    if paired := [name for name in files if name not in linked]:
        lines.append(f"{' and '.join(paired)} in {source} are kept in step with {after.memory}/.")
    if linked:
        lines.append(
            "Through a link, Hermes takes a drive that is away for an empty memory. To be safe from that, "
            "replace the link with a real copy, and connect again."
        )
    for name, limit in limits.limits_in(settings.hooks).items():
        note = "" if name in linked else decode(lane.believed(engine, after.note(name)) or b"") or ""
        size = len(HERMES_DELIMITER.join(hermes.entries(text_of(files[name]) + HERMES_DELIMITER + note)))
        if os.path.isfile(files[name]):
            how = _LINKED if name in linked else _STAYS
            loads.append(Load(files[name], f"{how}, with {size:,} of its {limit:,} characters"))
        if size > limit:
            lines.append(
                f"{name} will hold {size:,} characters, and its limit is {limit:,}. Hermes loads it all, but "
                "adds nothing until you raise the limit or entries are removed."
            )
    return Wiring(after, lines, loads)


def _hermes_folder(engine: Engine, layout: Layout) -> str:
    """An adopted lane may hold a copy of Hermes's folder, or a MEMORY.md that is an index, not entries."""
    nested = spelled(engine, f"{layout.folder}/memories")
    if any(engine.history.entry(f"{nested}/{name}") for name in HERMES_FILES):
        return nested
    text = decode(lane.believed(engine, join(layout.base, INDEX)) or b"") or ""
    an_index = layout.base != layout.folder or text.lstrip().startswith(("#", "---", "- ["))
    return nested if an_index and "§" not in text else layout.base
