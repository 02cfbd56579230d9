"""Which paths lead into the tree, and which of them this system can use."""

import os

from resolver.light import NamedTuple
from resolver.tree_files import is_encodable
from syncd import platforms
from syncd.errors import SyncdError


def is_plain(path: str) -> bool:
    """Whether a tree-relative path, perhaps from another machine, stays in the tree and opens what it names."""
    return "\0" not in path and {"", ".", ".."}.isdisjoint(path.split("/")) and not name_fault(path)


def name_fault(path: str) -> str:
    """Why this system cannot use a tree-relative path, or "". Another machine may well have such a note."""
    if not platforms.system.forbids_names:
        return ""
    return next(filter(None, map(platforms.system.name_fault, path.split("/"))), "")


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


class Parts(NamedTuple):
    folder: str
    name: str


def split(path: str) -> Parts:
    folder, _, name = path.rpartition("/")
    return Parts(folder, name)


def inside(root: str, path: str) -> str | None:
    """`path` relative to `root`, if it leads there once links and `..` are followed."""
    root, path = os.path.realpath(root), os.path.realpath(path)
    if os.path.normcase(path) == os.path.normcase(root):
        return ""
    prefix = os.path.join(root, "")
    if not os.path.normcase(path).startswith(os.path.normcase(prefix)):
        return None
    return path[len(prefix) :].replace(os.sep, "/")


def tree_path(root: str, given: str) -> str:
    """What a person means by PATH: relative to the tree, or any path that leads into it."""
    if "\0" in given or not is_encodable(given):
        raise SyncdError("this name is not valid UTF-8 text", path=given, remedy="Choose another name.")
    given = os.path.expanduser(given) if given.startswith(("~/", f"~{os.sep}")) else given
    for name in os.path.splitdrive(given)[1].replace(os.sep, "/").split("/"):
        # Before the system can turn it into another name.
        if name not in (".", "..") and (fault := name_fault(name)):
            raise SyncdError(fault, path=given, remedy="Choose another name.")
    from_root, from_here = inside(root, os.path.join(root, given)), inside(root, given)
    # A path that is right for both readings is the tree's, unless only the other names a file.
    explicit = given.replace(os.sep, "/").split("/")[0] in (".", "..")
    if from_here and (
        not from_root or explicit or (os.path.exists(given) and not os.path.exists(os.path.join(root, given)))
    ):
        return from_here
    if not from_root:
        raise SyncdError(
            "this path does not lead into the tree", path=given, remedy=f"Name one under {root}."
        )
    return from_root
