"""Text that has left a note, and putting it back."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from resolver.conflict_names import note_key
from resolver.contract import HUMAN, fold
from resolver.facts import Loss
from resolver.lines import Lines, Marks, mark, rows_of, shown, text_of, wording
from resolver.putting_back import blocks, put_back
from resolver.receipts import Certainty, receipts
from resolver.records import Outcome, Resolution, Rule, State, short_id, version_of
from resolver.structured import is_json, parses
from syncd.actions import human
from syncd.engine.core import Engine
from syncd.errors import SyncdError


class Block(NamedTuple):
    id: str
    path: str
    text: str  # With secrets masked.
    lines: Lines
    loss: Loss


def removed_blocks(
    engine: Engine, under: str = "", since: float = 0.0, *, every: bool = False
) -> Iterator[Block]:
    """Newest first, under the names that their notes have now.

    Lines that are back in their note are left out, and so are those of a version that a purge has wiped.
    """
    notes: dict[str, tuple[str, Marks]] = {}
    listed: dict[str, set[bytes]] = defaultdict(set)
    # A line belongs to its last removal, whether or not that is shown, so that no option changes a block's id.
    for key, loss in engine.books.losses(since):
        if key not in notes:
            facts = engine.facts(key, thorough=False)
            home = None if facts.note else facts.new_home
            notes[key] = note_key(home.path) if home else key, facts.present_marks
        path, present = notes[key]
        marks = loss.marks - present - listed[path]
        listed[path] |= marks
        # Single lines cannot be put back into a file that must parse. `syncd restore` gives a whole version.
        if (
            marks
            and (every or loss.certainty < Certainty.SURE)
            and _is_under(under, path, key)
            and not is_json(key)
        ):
            rows = rows_of(data := engine.history.text(loss.holder.version))
            lines = {row.line for row in rows if row.line and mark(row.line) in marks}
            for block in blocks(rows, lines) if every or not _are_fences(lines) else ():
                id = short_id("removed", key, loss.holder.version, block[0].line)
                text = shown("".join(f"{wording(row.line)}\n" for row in block), data or b"")
                yield Block(id, path, text, frozenset(row.line for row in block if row.line), loss)


def _are_fences(lines: Collection[str]) -> bool:
    """Then the rest of their code block went for sure, and putting them back alone would leave one open."""
    return all(wording(line).strip() in ("```", "~~~") for line in lines)


def _is_under(folder: str, *paths: str) -> bool:
    return not folder or any(f"{fold(path)}/".startswith(f"{fold(folder)}/") for path in paths)


def find(engine: Engine, ids: Collection[str]) -> list[Block]:
    every = list(removed_blocks(engine, every=True))
    found = []
    for id in ids:
        start = id.strip().lower()
        matches = [block for block in every if start and block.id.startswith(start)]
        if len(matches) != 1:
            raise SyncdError(
                f"{'several removed blocks have' if matches else 'no removed block has'} the id {id!r}",
                remedy="Nothing was changed. `syncd removed --all` lists those that are not back in their notes.",
            )
        found.append(matches[0])
    return list(dict.fromkeys(found))


def restore(engine: Engine, key: str, holder: State, lines: Lines) -> Resolution | None:
    """Put these lines of a version back into the note, wherever that now is. None if it has them all."""
    facts = engine.facts(key)
    note = facts.note or facts.new_home
    path = note.path if note else key
    human.check_path(path)
    current = human.current(engine, path)
    data = put_back(engine.facts(key), current or b"", holder.version, lines)
    if data == (current or b""):
        return None
    if not parses(path, text_of(data)):
        remedy = f"`syncd restore PATH {holder.version[:10]}` puts back the whole version that had them."
        raise SyncdError("it would no longer parse with these lines", path=path, remedy=remedy)
    human.put(engine, path, current, data, HUMAN)
    before, after, now = "" if current is None else version_of(current), version_of(data), engine.clock.now()
    id, reason = short_id(Rule.PUT_BACK, path, before, after, now), "A person put removed text back."
    decision = Resolution(
        note_key(path),
        now,
        id,
        Outcome.REPAIRED,
        "",
        holder,
        before,
        after,
        "",
        reason,
        rule=Rule.PUT_BACK,
        receipts=receipts(),
    )
    engine.journal.add(decision)
    engine.db.commit()
    return decision
