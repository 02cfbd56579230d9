"""Writes that someone asks for: a signed write, and a restore."""

from resolver import secrets
from resolver.budgets import format_of
from resolver.conflict_names import in_conflict_copy, note_key
from resolver.contract import HUMAN, SHARED, fold
from resolver.encoding import decode, encode_like
from resolver.lineage import was_read
from resolver.receipts import for_edit
from resolver.records import GONE, Evidence, Origin, Sighting, State, version_of
from resolver.tags import sign
from resolver.tree_files import NOTE_LIMIT, is_encodable, is_ignored
from syncd.data.tree.paths import is_plain
from syncd.data.tree.safe_write import ChangedError
from syncd.engine.core import Engine
from syncd.errors import SyncdError


def write(
    engine: Engine,
    path: str,
    data: bytes,
    agent: str,
    append: bool = False,
    force: bool = False,
    *,
    over: bytes | None = None,
) -> Sighting:
    """A signed write, checked against the contract. With `force` a trespass goes through, recorded as one.

    `over` is what the writer read there, b"" for no note. The write then fails if that has changed.
    """
    check_path(path)
    check_agent(engine, agent)
    path = as_listed(engine, path)
    contract = engine.rules.contract
    lane = contract.lane_of(path)
    trespass = not engine.rules.may_write(agent, path, engine.clock.now())
    if lane and trespass and not force and contract.enforce == "block":
        raise SyncdError(
            f"this is in the {lane.name} lane, where {agent} may not write",
            path=path,
            remedy=f"Write in its own lane or the shared one, or ask the person to run `syncd grant {agent} PATH`.",
        )
    before = current(engine, path)
    if over is not None and over != (before or b""):
        raise ChangedError(path)
    _refuse_cut_read(engine, path, before, data, whole=not append)
    text = decode(data)
    if text is not None and agent != HUMAN:
        refuse_secret(engine, path, text, before)
        if lane and lane.owner == SHARED and contract.includes(path) and text.strip():
            text = _signed(engine, text, None if append else before, agent)
            data = encode_like(text, data) or text.encode()
    if append and before:
        data = _appended(path, before, data, text, contract.format_of(path))
    return put(engine, path, before, data, agent, trespass=trespass, informed=append or over is not None)


def _refuse_cut_read(engine: Engine, path: str, before: bytes | None, data: bytes, *, whole: bool) -> None:
    if before and engine.cut_reads and engine.cut_reads.builds_on_one(path, before, data, whole=whole):
        raise SyncdError(
            "SeaDrive has lately shown it cut short, and this text lacks the part that was hidden",
            path=path,
            remedy="Nothing was changed. Read the note again, and redo the change.",
        )


def _signed(engine: Engine, text: str, replaced: bytes | None, agent: str) -> str:
    """With the agent's tag, unless it only repeats what it replaces."""
    return text if replaced and text == decode(replaced) else sign(text, agent, engine.identity.name)


def check_agent(engine: Engine, agent: str) -> None:
    known = (*engine.rules.contract.agents, HUMAN)
    if agent not in known:
        raise SyncdError(
            f"the contract has no agent called {agent!r}", remedy=f"Use one of {', '.join(known)}."
        )


def check_path(path: str) -> None:
    if not is_encodable(path) or not is_plain(path):
        raise SyncdError("this path does not lead into the tree", path=path, remedy="Name a note in it.")
    if is_ignored(path) or is_ignored(fold(path)) or in_conflict_copy(path):
        raise SyncdError(
            "this name belongs to a tool, a temporary file or a conflict copy",
            path=path,
            remedy="Choose another.",
        )


def as_listed(engine: Engine, path: str) -> str:
    """The name under which the tree holds the note that a writer means by `path`."""
    engine.presence.require()
    listings = engine.writer.listings()
    listed = listings.spelled(path)
    note = None if listings.has(listed) else engine.inventory.note(note_key(path))
    return note.path if note and listings.has(note.path) else listed


def current(engine: Engine, path: str) -> bytes | None:
    """What the path holds, once that is in the history."""
    engine.patient = False
    engine.catch_up([path])
    engine.presence.require()
    engine.applier.rewrite_for_the_drive()
    data, entry = engine.writer.read(path), engine.history.entry(path)
    if entry and not entry.version:
        raise SyncdError(f"it is over {NOTE_LIMIT >> 20} MiB, too large to keep a version of", path=path)
    if data == b"" and engine.observer.scanner.in_doubt(path):
        raise SyncdError(
            "it reads as empty, and may not be", path=path, remedy="Try again, or restart the sync client."
        )
    if data is not None:
        engine.history.keep(data)
    return data


def refuse_secret(engine: Engine, path: str, text: str, before: bytes | None) -> None:
    known = {finding.id for finding in secrets.find((decode(before) or "") if before else "")}
    for finding in secrets.find(text, engine.rules.allowed | known):
        raise SyncdError(
            f"line {finding.line} of the text holds what looks like a secret ({finding.kind})",
            path=path,
            remedy="Name the variable that holds it, such as $API_KEY. "
            f"If it is no secret, the person can run `syncd secrets allow {finding.id}`.",
        )


def _appended(path: str, before: bytes, data: bytes, text: str | None, format: str | None) -> bytes:
    old = decode(before)
    if old is None or text is None:
        return before + data
    newline = "\r\n" if "\r\n" in old else "\n"
    entries = old.strip() and text.strip() and format_of(path, old, format=format) == "hermes"
    if entries and not text.lstrip().startswith("§") and not old.rstrip().endswith("§"):
        text = f"§\n{text.strip()}"  # Or Hermes would take the two facts for one.
    text = text.replace("\r\n", "\n").replace("\n", newline)
    joined = encode_like(old + ("" if not old or not text or old.endswith("\n") else newline) + text, before)
    if joined is None:
        raise SyncdError(
            "its encoding cannot hold this text", path=path, remedy="Save the note as UTF-8 first."
        )
    return joined


def put(
    engine: Engine,
    path: str,
    before: bytes | None,
    data: bytes | None,
    author: str,
    *,
    trespass: bool = False,
    subagent: str = "",
    by_syncd: bool = False,
    informed: bool = True,
) -> Sighting:
    """Replace `before`, which `catch_up` has recorded, with `data`; None deletes. "" is nobody's signature.

    A writer who is not `informed` may have made `data` from an earlier version.
    """
    if data is not None and len(data) > NOTE_LIMIT:
        raise SyncdError(f"a note may not be over {NOTE_LIMIT >> 20} MiB", path=path, remedy="Split it.")
    entry, key = engine.history.entry(path), note_key(path)
    replaced = (
        None if before is None else State(engine.history.keep(before), entry.state.mtime if entry else 0)
    )
    sighting = Sighting(
        key,
        engine.clock.now(),
        GONE if data is None else State(engine.history.keep(data), 0),
        Origin.HERE,
        replaced,
        exact=True,
        author=author,
        evidence=Evidence.SIGNED if author else Evidence.NONE,
        trespass=trespass,
        subagent=subagent,
        by_syncd=by_syncd,
        receipts=for_edit(before, data) if informed else engine.saves.receipts(key, replaced, data, author),
    )
    engine.db.commit()
    if data == before:
        return sighting
    if data is None:
        engine.writer.remove(path, before or b"")
        engine.observer.removed(path)
        engine.journal.add(sighting)
    else:
        engine.applier.write(path, before, data, sighting, patient=engine.patient)
    engine.attribute(key)
    engine.db.commit()
    engine.indexer.update(engine.online)
    return sighting


def restore(engine: Engine, path: str, data: bytes | None) -> Sighting:
    check_path(path)
    path = as_listed(engine, path)
    before = current(engine, path)
    if data and "[masked " in (decode(data) or "") and _is_masked(engine, data):
        raise SyncdError(
            "that version was purged, and holds a mask where its secret was",
            path=path,
            remedy="`syncd cat` prints it, so that you can copy what you need.",
        )
    return put(engine, path, before, data, HUMAN)


def _is_masked(engine: Engine, data: bytes) -> bool:
    """Whether it never stood in a note. A note may well be about masks."""
    version = version_of(data)
    sightings = [
        signed.record for signed in engine.journal.of(Sighting) if signed.record.state.version == version
    ]
    return bool(sightings) and not any(map(was_read, sightings))
