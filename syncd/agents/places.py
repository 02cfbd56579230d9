"""Where a path that an agent names really leads: into the tree, an agent's own folder, or neither."""

import os
from functools import cached_property

from resolver.contract import SHARED, Lane, fold
from resolver.light import NamedTuple
from resolver.tree_files import MARKER, STATE
from syncd.agents.state import FOLDERS, agent_folder, connections
from syncd.home.folder import Home
from syncd.home.policy import Policy
from syncd.platforms import native


class Place(NamedTuple):
    file: str  # Absolute, with links and `..` followed.
    path: str | None = None  # Relative to the tree, if it is in it.
    home_of: Lane | None = None
    reserved: bool = False  # syncd's own state, in the tree or in the home.


class Places:
    """With `blind`, nothing is asked of any file system, so it answers while a mount hangs."""

    def __init__(self, home: Home, policy: Policy, blind: bool = False, trees: tuple[str, ...] = ()) -> None:
        self._trees = trees  # Those of all the libraries.
        self.tree = policy.tree
        self.connections = connections(home)
        self.blind = blind
        self._roots = [
            home.root,
            *(os.path.join(self.tree, root) for lane in policy.contract.lanes for root in lane.paths),
        ]
        self.home, self._lanes = home, policy.contract.lanes

    @cached_property
    def real_home(self) -> str:
        return self._real(self.home.root)

    @cached_property
    def homes(self) -> list[tuple[str, Lane]]:
        """The agents' own folders."""
        return [
            (self._real(folder), lane)
            for lane in self._lanes
            for written in lane.homes
            for folder in self._spellings(written, lane.owner)
        ]

    def locate(self, given: str, cwd: str, follow: bool = True) -> Place:
        """Without `follow`, a link at the end of the path is taken for itself, as `rm` takes it."""
        file = native.opened(os.path.join(cwd, native.path_of(os.path.expanduser(given))))
        folder, name = os.path.split(file)
        # On Windows the last name may be a short one, which only following it makes long.
        follow = follow or (native.WINDOWS and (self.blind or not native.is_link(file)))
        file = (
            self._real(file) if follow or name in ("", ".", "..") else os.path.join(self._real(folder), name)
        )
        path = under(self.tree, file)
        if path is None and not self.blind:
            path = self._by_marker(file) if follow or not native.is_link(file) else self._link_by_marker(file)
        if path is not None:
            return Place(file, path, reserved=fold(path).partition("/")[0] == STATE)
        lane = next((lane for folder, lane in self.homes if under(folder, file) is not None), None)
        return Place(file, None, lane, under(self.real_home, file) is not None)

    def online(self) -> bool:
        return os.path.exists(os.path.join(self.tree, MARKER))

    def _real(self, path: str) -> str:
        if not self.blind:
            return os.path.realpath(path)
        if not native.WINDOWS:
            return os.path.normpath(path)
        from syncd.platforms.windows_paths import with_long_names

        return with_long_names(os.path.normpath(path), self._roots)

    def _spellings(self, written: str, owner: str) -> set[str]:
        """A home as the contract has it, and wherever the agent's folder has been moved to."""
        folders = {os.path.expanduser(written)}
        if owner in FOLDERS and (rest := under(FOLDERS[owner][1], written)) is not None:
            moved = [
                agent_folder(owner),
                *(each.folder for name, each in self.connections.items() if name == owner),
            ]
            folders.update(os.path.join(folder, rest).rstrip(os.sep) for folder in moved)
        return folders

    def _by_marker(self, file: str) -> str | None:
        """The tree under another name. It is touched only for a path in some tree, since it may hang."""
        if any(under(tree, file) is not None for tree in self._trees):
            return None
        folder = file
        while not os.path.exists(os.path.join(folder, MARKER)):
            folder, name = os.path.split(folder)
            if not name:
                return None
        return (
            under(folder, file) if os.path.exists(self.tree) and os.path.samefile(folder, self.tree) else None
        )

    def _link_by_marker(self, link: str) -> str | None:
        folder = self._by_marker(os.path.dirname(link))
        return None if folder is None else f"{folder}/{os.path.basename(link)}".lstrip("/")


def is_trespass(place: Place, agent: str, policy: Policy, now: float) -> bool:
    contract = policy.contract
    if place.path is not None:
        return not contract.may_write(agent, place.path, policy.grants, now)
    lane = place.home_of
    if lane is None or lane.owner in (agent, SHARED):
        return False
    # An agent's own folder is part of its lane, so a grant of the whole lane opens it.
    return not any(contract.may_write(agent, root, policy.grants, now) for root in lane.paths)


def under(root: str, file: str) -> str | None:
    """`file` relative to `root`, in any letter case."""
    above, parts = (path.replace(os.sep, "/").rstrip("/").split("/") for path in (root, file))
    if len(parts) < len(above) or fold("/".join(parts[: len(above)])) != fold("/".join(above)):
        return None
    return "/".join(parts[len(above) :])
