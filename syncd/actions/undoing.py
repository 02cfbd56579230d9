"""Takes back a person's act, or a decision: the note loses what it brought, and its copy returns."""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from resolver.conflict_names import copy_path, note_key
from resolver.contract import HUMAN
from resolver.receipts import receipts
from resolver.records import Outcome, Resolution, Rule, Sighting, Signed, State, short_id, version_of
from resolver.review.authors import DAY
from resolver.tree_files import is_followed
from syncd.actions import acts, human
from syncd.actions.replay import replayed, text_of
from syncd.actions.resolving import KEPT_BESIDE
from syncd.data.store.acts import Act, ActTable, Progress, Step
from syncd.data.tree.paths import is_plain
from syncd.engine.core import Engine
from syncd.errors import SyncdError


def decisions(engine: Engine) -> list[Signed[Resolution]]:
    """Newest first. One that two machines took at once is listed once."""
    first: dict[str, Signed[Resolution]] = {}
    for signed in engine.journal.of(Resolution):
        if signed.record.reason or signed.record.outcome is not Outcome.FLAGGED:
            first.setdefault(signed.record.id, signed)
    return sorted(first.values(), key=lambda signed: signed.record.time)[::-1]


def undone_ids(resolutions: Iterable[Resolution]) -> set[str]:
    return {resolution.undoes for resolution in resolutions if resolution.outcome is Outcome.UNDONE}


def _find(engine: Engine, id: str | None) -> Resolution:
    taken = [signed.record for signed in decisions(engine)]
    undone = undone_ids(taken)
    standing = [
        decision
        for decision in taken
        if decision.id not in undone and decision.outcome not in (Outcome.UNDONE, Outcome.FLAGGED)
    ]
    found = (
        standing[:1] if id is None else [decision for decision in taken if id and decision.id.startswith(id)]
    )
    if len(found) != 1:
        cause = f"{'several decisions have' if found else 'no decision has'} the id {id!r}"
        raise SyncdError(
            "there is no decision to undo" if id is None else cause, remedy="`syncd log` lists them."
        )
    if found[0] not in standing:
        raise SyncdError(
            "that decision has been undone already"
            if found[0].id in undone
            else "that entry settled nothing",
            path=found[0].path,
            remedy="`syncd resolve` settles an open conflict.",
        )
    return found[0]


def _other_side(engine: Engine, decision: Resolution) -> tuple[str, State]:
    """The copy to bring back. Where the note itself lost by signature, that is the side that beat it."""
    if decision.outcome is Outcome.BY_SIGNATURE and decision.other.version == decision.before:
        for _, _, record, _ in engine.journal.about(decision.path, -1):
            if isinstance(record, Sighting) and record.merged and record.state.version == decision.after:
                return "", record.merged[0]
    return decision.copy, decision.other


def meant(engine: Engine, id: str | None) -> Act | Resolution:
    """What `undo` takes back. With no id, the person's newest act of the last day here, or else the newest decision."""
    table, taken = ActTable(engine.db), decisions(engine)
    every, undone = table.all(), undone_ids(decision.record for decision in taken)
    undone |= {act.undoes for act in every}
    if id is not None:
        return _named(engine, id, every, undone)
    since = engine.clock.now() - DAY
    standing: list[Act | Resolution] = [
        act
        for act in every
        if act.time > since and not act.undoes and act.id not in undone
        if any(
            step.decision not in undone - {""} and step.progress != Progress.SKIPPED
            for step in table.steps(act.id)
        )
    ]
    own = (signed.record for signed in engine.journal.of(Resolution, since=since) if signed.local)
    standing += [decision for decision in own if acts.is_by_a_person(decision) and decision.id not in undone]
    return max(standing, key=lambda decision: decision.time, default=None) or _find(engine, None)


def _named(engine: Engine, id: str, every: Iterable[Act], undone: set[str]) -> Act | Resolution:
    named = [act for act in every if id and act.id.startswith(id) and not act.undoes]
    if named and named[0].id in undone:
        raise SyncdError("that has been undone already", remedy="`syncd activity` shows what it changed.")
    return named[0] if len(named) == 1 else _find(engine, id)


def is_my_own(engine: Engine, meant: Act | Resolution) -> bool:
    """Whether a person did it here, in the last day."""
    own = (
        signed.record
        for signed in engine.journal.of(Resolution, since=engine.clock.now() - DAY)
        if signed.local
    )
    return isinstance(meant, Act) or (acts.is_by_a_person(meant) and meant in own)


def undo_act(engine: Engine, act: Act) -> tuple[Act, list[Resolution]]:
    """Undo its decisions, and store its writes in reverse for `acts.go_on` to carry out."""
    engine.presence.require()
    table, undone = ActTable(engine.db), undone_ids(signed.record for signed in decisions(engine))
    table.abandon(act.id)
    steps = [step for step in reversed(table.steps(act.id)) if step.progress == Progress.DONE]
    taken = [_undo(engine, step) for step in steps if step.decision and step.decision not in undone]
    back = [Step(step.path, step.after, step.before) for step in steps if not step.decision]
    return acts.begin(engine, f"undoing {act.what}", back, act.id), taken


def _undo(engine: Engine, step: Step) -> Resolution:
    taken = (signed.record for signed in engine.journal.about(step.path, -1))
    return _reverse(
        engine,
        next(
            decision
            for decision in taken
            if isinstance(decision, Resolution) and decision.id == step.decision
        ),
    )


def undo(engine: Engine, id: str | None = None) -> Resolution:
    engine.presence.require()
    return _reverse(engine, _find(engine, id))


def _can_be_made(path: str) -> bool:
    return is_plain(path) and is_followed(path)


def _reverse(engine: Engine, decision: Resolution) -> Resolution:
    key = decision.path
    copy, other = _other_side(engine, decision)
    # What a person has put back, or syncd has mended, was never one side of a conflict.
    has_copy = decision.rule not in (Rule.PUT_BACK, Rule.TORN_WRITE, Rule.DELETED_BY_VERSION_1)
    copy = (copy or copy_path(key, other.version) or "") if has_copy else ""
    if not _can_be_made(key) or (has_copy and not _can_be_made(copy)):
        raise SyncdError("its copy cannot be made again", path=key, remedy="Use `syncd restore`.")
    note = engine.inventory.note(key)
    path = note.path if note else key
    current = human.current(engine, path)
    rival = (text_of(engine, key, other.version) if has_copy else None) or b""
    before, after = (text_of(engine, key, version) for version in (decision.before, decision.after))
    restored = replayed(engine, key, current, after, before, "undone")
    now, version = engine.clock.now(), "" if restored is None else version_of(restored)
    undone = replace(
        decision,
        time=now,
        id=short_id(Outcome.UNDONE, decision.id),
        outcome=Outcome.UNDONE,
        copy=copy,
        other=other,
        before="" if current is None else version_of(current),
        after=version,
        reason="A person undid the decision on this copy." if has_copy else "A person undid this.",
        undoes=decision.id,
        into=None,
        rule=Rule.UNDO,
        receipts=receipts(),
    )
    if has_copy and engine.client.can_reach(copy) and engine.writer.read(copy) not in (None, rival):
        raise SyncdError(
            "another file has taken its copy's name", path=copy, remedy="Resolve that one first."
        )
    # The record goes first: without it the copy would be taken for stale, and retired.
    engine.journal.add(undone)
    engine.db.commit()
    if has_copy:
        engine.applier.create(copy, rival)
    human.put(engine, path, current, restored, HUMAN)
    if has_copy and decision.reason.startswith(KEPT_BESIDE):
        _remove_second_file(engine, decision, copy, rival)
    return undone


def _remove_second_file(engine: Engine, decision: Resolution, copy: str, rival: bytes) -> None:
    """The one that `both` made, if it holds no more than the copy that is back."""
    name = decision.reason.removeprefix(KEPT_BESIDE).removesuffix(".")
    # The name comes from a record, which another machine may have written.
    stem = note_key(posixpath.splitext(decision.path)[0])
    if is_plain(name) and note_key(name).startswith(f"{stem} (other side"):
        with suppress(SyncdError, OSError):
            if engine.writer.read(copy) == rival == human.current(engine, name):
                human.put(engine, name, rival, None, HUMAN)
