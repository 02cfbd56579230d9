"""The contract: who owns which lane, and which files are which surface."""

import re
from functools import lru_cache

from resolver.light import Callable, Iterable, NamedTuple
from resolver.structured import is_json, is_settings, needs_history

HUMAN = "human"
SHARED = "shared"
WHOLE_TREE = "."  # As a lane's path.
STARTUP, INDEX, NOTES = "working-memory.md", "MEMORY.md", "memory"  # A lane's surfaces, by default.


class Lane(NamedTuple):
    name: str
    owner: str  # An agent, HUMAN or SHARED.
    paths: tuple[str, ...]  # Folders or files in the tree.
    homes: tuple[str, ...] = ()  # The agent's own folders, outside the tree.


class Grant(NamedTuple):
    agent: str
    path: str
    since: float
    until: float


class Contract(NamedTuple):
    """A named tuple, because hooks load this module and `dataclasses` costs them a third of their time."""

    enforce: str
    agents: tuple[str, ...]
    lanes: tuple[Lane, ...]
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    surfaces: tuple[tuple[str, tuple[str, ...]], ...]
    formats: tuple[tuple[str, str], ...]

    def lane_of(self, path: str) -> Lane | None:
        """The most specific lane that holds `path`, or None where the tree is open."""
        folded = fold(path) + "/"
        for root, lane in _roots(self.lanes):
            if folded.startswith(root):
                return lane
        return None

    def may_write(self, agent: str, path: str, grants: Iterable[Grant] = (), at: float = 0.0) -> bool:
        lane = self.lane_of(path)
        if agent == HUMAN or lane is None or lane.owner in (agent, SHARED):
            return True
        return any(
            grant.agent == agent and grant.since <= at < grant.until and _within(fold(path), fold(grant.path))
            for grant in grants
        )

    def includes(self, path: str) -> bool:
        """Whether `path` is a note: a file to download, keep versions of and index."""
        named = matches(path, self.include) and not matches(path, self.exclude)
        return named and not (is_json(path) or is_settings(path))

    def keeps(self, path: str) -> bool:
        """Whether versions of `path` are kept: those of a note, and of a JSON file, which needs a base to merge."""
        wanted = needs_history(path) or (matches(path, self.include) and not is_settings(path))
        return wanted and not matches(path, self.exclude)

    def surface_of(self, path: str) -> str | None:
        if not matches(path, _all_patterns(self.surfaces)):
            return None
        return next(name for name, patterns in self.surfaces if matches(path, patterns))

    def format_of(self, path: str) -> str | None:
        """The merge format, or None to let the path and the content select it."""
        return next((name for pattern, name in self.formats if matches(path, (pattern,))), None)


def fold(path: str) -> str:
    """One spelling for all that name the same file on some file system."""
    if not path.isascii():
        import unicodedata

        path = unicodedata.normalize("NFC", path)
    return path.casefold().strip("/")


def _within(path: str, root: str) -> bool:
    return root in ("", path) or path.startswith(root + "/")


@lru_cache(maxsize=4)
def _roots(lanes: tuple[Lane, ...]) -> list[tuple[str, Lane]]:
    """The longest first."""
    roots = [("" if path == WHOLE_TREE else fold(path) + "/", lane) for lane in lanes for path in lane.paths]
    return sorted(roots, key=lambda root: -len(root[0]))


@lru_cache(maxsize=4)
def _all_patterns(surfaces: tuple[tuple[str, tuple[str, ...]], ...]) -> tuple[str, ...]:
    return tuple(pattern for _, patterns in surfaces for pattern in patterns)


def matches(path: str, patterns: tuple[str, ...]) -> bool:
    """A pattern with no `/` matches a file's name at any depth. `*` crosses folders; case is ignored."""
    if not patterns:
        return False
    by_name, by_path = _compile(patterns)
    folded = fold(path)
    return by_name(folded.rpartition("/")[2]) or by_path(folded)


@lru_cache(maxsize=256)
def _compile(patterns: tuple[str, ...]) -> tuple[Callable[[str], bool], Callable[[str], bool]]:
    return (
        _any_of([fold(pattern) for pattern in patterns if "/" not in pattern]),
        _any_of([fold(pattern) + "/*" * pattern.endswith("/") for pattern in patterns if "/" in pattern]),
    )


def _any_of(globs: list[str]) -> Callable[[str], bool]:
    """Most have a wildcard only at an end. Those need no regular expression, which a hook would have to compile."""
    if not {"*", "?", "["}.isdisjoint("".join(glob.strip("*") for glob in globs)):
        import fnmatch

        pattern = re.compile("|".join(map(fnmatch.translate, globs)))
        return lambda text: pattern.match(text) is not None
    wholes, starts, ends, middles = (
        tuple(glob.strip("*") for glob in globs if (glob.startswith("*"), glob.endswith("*")) == stars)
        for stars in ((False, False), (False, True), (True, False), (True, True))
    )
    return lambda text: (
        text.endswith(ends)
        or text in wholes
        or text.startswith(starts)
        or any(map(text.__contains__, middles))
    )
