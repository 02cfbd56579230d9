"""A person's choice between sides that are not mergeable notes: folders, and files over the size limit."""

from collections.abc import Iterator

from resolver.cases import Case
from resolver.conflict_names import copy_path
from resolver.records import Outcome, Resolution, Rule, Sighting, State, short_id
from resolver.tree_files import FILE_LIMIT
from syncd.data.tree.files import Kind, Stat
from syncd.data.tree.paths import join
from syncd.engine.core import Engine
from syncd.errors import SyncdError


def is_in_the_way(engine: Engine, case: Case) -> bool:
    """Whether the note's place holds something that the history has no version of."""
    if case.note:
        return not case.note.version
    return _kind(engine, case.path) is not None


def resolve(engine: Engine, case: Case, keep: str) -> None:
    assert case.copy
    source, target = case.copy.path, case.path
    kind_of_copy = Kind.FOLDER if case.copy.is_folder else Kind.FILE
    if keep != "current" and _kind(engine, target) not in (None, kind_of_copy):
        raise SyncdError(
            "the two sides are not both files, nor both folders",
            path=target,
            remedy="Keep `current`, or give the copy a name of its own.",
        )
    if keep == "both" and kind_of_copy is Kind.FILE:
        raise SyncdError("files this large cannot be joined", path=target, remedy="Keep `current` or `copy`.")
    contents = list(_contents(engine, source))
    for path, kind in contents:
        if kind is Kind.SPECIAL or (kind is Kind.FILE and engine.files.stat(path).size > FILE_LIMIT):
            raise SyncdError(
                f"it is a link, or over {FILE_LIMIT >> 20} MiB, so syncd cannot keep a version of it",
                path=path,
                remedy="Remove or rename the side that you do not want; that closes the conflict.",
            )
    for path, kind in contents:
        if kind is Kind.FOLDER:
            engine.files.remove_folder(path)
        else:
            _settle_file(engine, path, target + path.removeprefix(source), keep)
    engine.observer.leave(source)
    engine.keep_books(target)
    engine.db.commit()
    engine.catch_up()


def _settle_file(engine: Engine, path: str, target: str, keep: str) -> None:
    now, data = engine.clock.now(), engine.files.read(path)
    state = State(engine.history.keep(data), engine.files.stat(path).mtime_ns // 10**9)
    engine.journal.add(Sighting(target, now, state, copy=path), private=True)
    existing, before = None, ""
    if keep != "current" and _kind(engine, target) is not None:
        if engine.files.stat(target).size > FILE_LIMIT:
            raise SyncdError(f"it is over {FILE_LIMIT >> 20} MiB", path=target, remedy="Move it away first.")
        existing = engine.files.read(target)
        before = engine.history.keep(existing)
        engine.journal.add(Sighting(target, now, State(before, 0), copy=target), private=True)
    engine.db.commit()
    after = before
    if keep == "both" and existing not in (None, data):
        # It becomes a conflict of its own, between two files.
        engine.writer.write(copy_path(target, state.version) or path, None, data)
    elif keep != "current" and existing != data:
        engine.writer.write(target, existing, data)
        after = state.version
    kept = engine.writer.listings().spelled(target) if _kind(engine, target) is not None else None
    engine.writer.remove(path, data, replaced_by=kept)
    id = short_id(Outcome.RESOLVED, path, state.version, before, after)
    engine.journal.add(
        Resolution(
            target,
            now,
            id,
            Outcome.RESOLVED,
            path,
            state,
            before,
            after,
            reason=f"A person kept {keep}.",
            rule=Rule.CHOSEN,
        )
    )


def _contents(engine: Engine, path: str) -> Iterator[tuple[str, Kind]]:
    """Each folder comes after what is in it."""
    kind = engine.files.stat(path).kind
    if kind is Kind.FOLDER:
        for name in sorted(engine.files.entries(path)):
            yield from _contents(engine, join(path, name))
    yield path, kind


def _kind(engine: Engine, path: str) -> Kind | None:
    stat = stat_of(engine, path)
    return stat.kind if stat else None


def stat_of(engine: Engine, path: str) -> Stat | None:
    try:
        return engine.files.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
