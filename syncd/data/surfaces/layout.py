"""Where a lane keeps its surfaces.

A lane is either a folder that holds them, or names them one by one where they lie, as at the tree's root.
"""

import posixpath

from resolver.contract import INDEX, NOTES, STARTUP, Contract, fold
from resolver.light import Callable, NamedTuple, Sequence
from syncd.data.tree.paths import join


class Layout(NamedTuple):
    index_note: str
    notes: str  # The folder of durable notes, and of conversations/.
    folder: str  # For whatever is no surface. It is never the root, which is nobody's.

    @property
    def base(self) -> str:
        """The folder that an agent must take for its memory folder, to load the index. "" is the root."""
        return posixpath.dirname(self.index_note)


def layout_of(contract: Contract, paths: Sequence[str], exists: Callable[[str], bool]) -> Layout | None:
    """The first of a lane's `paths` that holds a memory decides. None if they leave no place for one."""

    def is_surface(path: str) -> bool:
        if contract.includes(path):
            return contract.surface_of(path) in ("startup", "index")
        return fold(posixpath.basename(path)) == NOTES and not (holds(path, NOTES) and holds(path, INDEX))

    def holds(folder: str, *names: str) -> bool:
        return any(exists(f"{folder}/{name}") for name in names)

    surfaces = [path for path in paths if is_surface(path)]
    folders = [path for path in paths if path not in surfaces and not contract.includes(path)]
    usable = [path for path in paths if path in surfaces or path in folders]
    # An adopted tree's lane also lists the default folder, which may never have been made.
    there = [path for path in usable if exists(path)]
    in_use = [path for path in there if path in surfaces or holds(path, INDEX, STARTUP, NOTES)]
    first = next(iter(in_use or there or usable), None)
    if first is None:
        return None
    if first in folders:
        return Layout(f"{first}/{INDEX}", f"{first}/{NOTES}", first)
    index, notes = _beside(contract, posixpath.dirname(first), surfaces, exists)
    return Layout(index, notes, next(iter(folders), notes))


def _beside(
    contract: Contract, base: str, surfaces: list[str], exists: Callable[[str], bool]
) -> tuple[str, str]:
    """The index and the notes' folder of a memory whose surfaces lie in `base`."""
    beside = [path for path in surfaces if posixpath.dirname(path) == base]
    notes = next((path for path in beside if not contract.includes(path)), join(base, NOTES))
    # Claude Code keeps its index inside its memory folder.
    unnamed = f"{notes}/{INDEX}" if exists(f"{notes}/{INDEX}") else join(base, INDEX)
    return next((path for path in beside if contract.surface_of(path) == "index"), unnamed), notes
