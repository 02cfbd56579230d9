"""Handoffs that live with their projects, outside the tree."""

import hashlib
import os
import stat
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from resolver import secrets
from resolver.conflict_names import original_name
from resolver.contract import Contract, matches
from resolver.encoding import decode
from resolver.tree_files import NOTE_LIMIT, is_encodable, is_temporary
from syncd.data.tree.paths import inside

if TYPE_CHECKING:
    from syncd.data.search.index import Index

# A configured folder may be a project, or hold projects. Looking deeper would walk their whole source.
_DEPTH = 3
_SKIPPED = frozenset({"node_modules", "target", "vendor", "venv", "build", "dist", "__pycache__"})


def refresh_projects(
    index: "Index",
    folders: Iterable[str],
    contract: Contract,
    *,
    tree: str | None = None,
    allowed: Collection[str] = (),
) -> None:
    """Index the handoffs under `folders` by absolute path. What cannot be read now stays as it was."""
    known = index.versions(outside=True)
    unknown: list[str] = []
    present, changed = set(), []
    for folder in folders:
        for path in _handoffs(os.path.abspath(os.path.expanduser(folder)), contract, _DEPTH, unknown):
            if tree and inside(tree, path) is not None:
                continue
            try:
                text = _read(path)
            except OSError:
                unknown.append(path)
                continue
            if text is not None:
                path = secrets.mask_path(path, allowed)
                present.add(path)
                text = secrets.mask(text, secrets.find(text, allowed))
                version = hashlib.sha256(text.encode(errors="replace")).hexdigest()
                if known.get(path) != version:
                    changed.append((path, version, text))
    kept = tuple(os.path.join(secrets.mask_path(path, allowed), "") for path in unknown)
    removed = [path for path in known.keys() - present if not os.path.join(path, "").startswith(kept)]
    index.update(changed, removed, contract, outside=True)


def handoffs_in(folders: Iterable[str], contract: Contract, depth: int = _DEPTH) -> list[str]:
    found = (path for folder in folders for path in _handoffs(folder, contract, depth, []))
    return [path for path in dict.fromkeys(found) if not os.path.islink(path)]


def is_within_reach(folder: str, file: str) -> bool:
    """Whether a handoff there would be found from the configured `folder`."""
    if not Path(file).is_relative_to(folder):
        return False
    between = Path(file).relative_to(folder).parts[:-1]
    return len(between) < _DEPTH and all(map(_is_entered, between))


def _is_entered(name: str) -> bool:
    return not name.startswith(".") and name not in _SKIPPED


def _handoffs(folder: str, contract: Contract, depth: int, unknown: list[str]) -> Iterator[str]:
    patterns = dict(contract.surfaces).get("handoff", ())
    try:
        with os.scandir(folder) as listing:
            entries = [(entry.name, entry.path, entry.is_dir(follow_symlinks=False)) for entry in listing]
    except OSError:
        unknown.append(folder)
        return
    for name, path, is_folder in entries:
        if not is_encodable(path) or original_name(name):
            continue
        if is_folder:
            if depth > 1 and _is_entered(name):
                yield from _handoffs(path, contract, depth - 1, unknown)
        elif matches(name, patterns) and contract.includes(name) and not is_temporary(name):
            yield path


def _read(path: str) -> str | None:
    # A link in a cloned repository could point at any of the person's files.
    status = os.lstat(path)
    if not stat.S_ISREG(status.st_mode) or status.st_size > NOTE_LIMIT:
        return None
    with open(path, "rb") as file:
        return decode(file.read())
