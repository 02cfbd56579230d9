"""Finding a project's handoff, by the project's name or from a folder inside it. Hooks load this.

A handoff is known by its path: relative to the tree, or absolute in a folder under `[search] projects`.
"""

import os
import re

from resolver.contract import Contract
from resolver.light import Iterable, NamedTuple, Sequence
from syncd.agents.checkouts import checkout_of, upwards
from syncd.agents.own_files import path_in
from syncd.platforms import native

# Folders in which a project keeps its papers.
_SIDE_FOLDERS = frozenset({"doc", "docs", "notes", "handoff", "handoffs"})
# Words in a handoff's name that do not say which project it is for.
_GENERAL = frozenset(
    {
        "handoff",
        "session",
        "project",
        "current",
        "latest",
        "notes",
        "ai",
        "agent",
        "claude",
        "codex",
        "hermes",
        "save",
    }
)
_BLANK_FORMS = frozenset({"template", "example", "sample"})


class Handoffs(NamedTuple):
    tree: str
    contract: Contract
    in_tree: Sequence[str]
    folders: Sequence[str]  # The real paths of `[search] projects`.

    @classmethod
    def among(cls, notes: Iterable[str], tree: str, contract: Contract, folders: Iterable[str]) -> "Handoffs":
        found = [path for path in notes if not os.path.isabs(path) and contract.surface_of(path) == "handoff"]
        return cls(
            tree, contract, found, [os.path.realpath(os.path.expanduser(folder)) for folder in folders]
        )

    def file(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.tree, path))

    def is_covered(self, folder: str) -> bool:
        """Whether this real path is under `[search] projects`."""
        return any(path_in(top, folder) is not None for top in self.folders)

    def of_folder(self, folder: str, *, strict: bool = False) -> str | None:
        """The handoff of the project at this real path. With `strict`, not one that is named for another."""
        if path_in(self.tree, folder) is None and not self.is_covered(folder):
            return None
        from syncd.data.search.projects import handoffs_in

        sides = (os.path.join(folder, name) for name in sorted(_SIDE_FOLDERS))
        files = handoffs_in(
            [folder, *(side for side in sides if not native.is_link(side))], self.contract, depth=1
        )
        paths = [path_in(self.tree, file) or file for file in files]
        paths = [path for path in paths if os.path.isabs(path) or self.contract.surface_of(path) == "handoff"]
        name = _words(os.path.basename(folder))
        return _best([path for path in paths if not strict or _subject(path) in ((), name)], name)

    def around(self, cwd: str) -> str | None:
        """That of the nearest project folder that holds `cwd`, or else the one by that project's name in the tree."""
        checkout, start = checkout_of(cwd), os.path.realpath(cwd)
        folders, home = list[str](), os.path.realpath(os.path.expanduser("~"))
        for folder in upwards(start)[:-1]:
            if folder == home or (folders and folder == self.tree):
                break
            folders.append(folder)
            if os.path.exists(os.path.join(folder, ".git")):
                break
        for place in dict.fromkeys([*folders, *[checkout.root] * checkout.in_git]):
            if found := self.of_folder(place, strict=place not in (start, checkout.root)):
                return found
        # A repository's own folders are no projects, whatever they are called.
        names = (
            [os.path.basename(checkout.root), *checkout.remote[-1:]]
            if checkout.in_git
            else [os.path.basename(folder) for folder in folders]
        )
        for name in names:
            if named := self.named(name, outside=False):
                return named[0] if len(named) == 1 or self.is_an_agents(named[0]) else None
        return None

    def named(self, project: str, *, outside: bool = True) -> list[str]:
        """One for each project of this name. Only if no project has its own, those in agents' lanes, newest first."""
        name, by_folder = _words(project), dict[str, list[str]]()
        files = []
        if outside:
            from syncd.data.search.projects import handoffs_in

            files = handoffs_in(self.folders, self.contract)
        for path in (*self.in_tree, *(file for file in files if path_in(self.tree, file) is None)):
            folder = _project_folder(self.file(path))
            if name and name in (_subject(path), _words(os.path.basename(folder))):
                by_folder.setdefault(folder, []).append(path)
        found = sorted(filter(None, (_best(paths, name) for paths in by_folder.values())))
        own = [path for path in found if not self.is_an_agents(path)]
        return own or sorted(found, key=self._changed, reverse=True)

    def is_an_agents(self, path: str) -> bool:
        lane = None if os.path.isabs(path) else self.contract.lane_of(path)
        return lane is not None and lane.owner in self.contract.agents

    def _changed(self, path: str) -> float:
        try:
            return os.stat(self.file(path)).st_mtime
        except OSError:
            return 0.0


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", name.casefold().replace("++", "pp").replace("#", " sharp")))


def _subject(path: str) -> tuple[str, ...]:
    """The project that a file such as `ledger-HANDOFF.md` is named for."""
    stem = re.sub(r"20\d\d-?\d\d-?\d\d[\d_T-]*", " ", os.path.splitext(os.path.basename(path))[0])
    words = _words(stem)
    return () if _GENERAL.issuperset(words) else tuple(word for word in words if word != "handoff")


def _project_folder(file: str) -> str:
    folder = os.path.dirname(file)
    return os.path.dirname(folder) if os.path.basename(folder).casefold() in _SIDE_FOLDERS else folder


def _best(paths: list[str], name: tuple[str, ...]) -> str | None:
    """A plain HANDOFF.md at the top of the project goes first, and of dated ones the latest."""

    def rank(path: str) -> tuple[object, ...]:
        base = os.path.basename(path).casefold()
        return _subject(path) in ((), name), -path.replace(os.sep, "/").count("/"), base == "handoff.md", base

    return max((path for path in paths if _BLANK_FORMS.isdisjoint(_subject(path))), key=rank, default=None)
