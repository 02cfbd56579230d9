"""Writing back to the memory. Each write is signed, and checked against the contract, like `syncd write`."""

import posixpath
import time
from dataclasses import dataclass

from resolver.budgets import over_budget
from resolver.contract import HUMAN
from resolver.encoding import decode, encode_like
from resolver.secrets import find, mask
from resolver.tree_files import is_encodable
from syncd.actions import human
from syncd.actions.check import NATIVE_TYPES, TYPES
from syncd.actions.folders import lane_layout, lane_root, spelled
from syncd.data.surfaces import drafts
from syncd.data.surfaces.frontmatter import frontmatter, unix_lines
from syncd.data.tree.paths import is_plain
from syncd.engine.core import Engine
from syncd.errors import SyncdError


@dataclass(frozen=True)
class Written:
    path: str
    index: str | None = None  # The index that names it.
    warning: str | None = None


def remember(
    engine: Engine,
    agent: str,
    text: str,
    *,
    type: str,
    title: str | None = None,
    description: str | None = None,
    lane: str | None = None,
    replace: bool = False,
) -> Written:
    """One typed fact in the lane's memory/, and its line in the lane's index. A repeat changes nothing."""
    kind, text = type.lower(), unix_lines(text)
    if kind not in TYPES + NATIVE_TYPES:
        raise SyncdError(f"{type!r} is not a type of note", remedy=f"Use one of {', '.join(TYPES)}.")
    _require(text, "there is nothing to remember")
    # A note that comes with its own frontmatter keeps it, and is named by it.
    fields, body = frontmatter(text)
    lines = (line.lstrip("#-* ") for line in _label(engine, text[body:] if fields else text).split("\n"))
    opening = next((line for line in lines if any(map(str.isalnum, line))), "")
    title = _label(engine, title or fields.get("title") or fields.get("name"))
    title = drafts.one_line(title or opening, 60).rstrip(".")
    description = drafts.one_line(_label(engine, description or fields.get("description")) or opening).rstrip(
        "."
    )
    layout = lane_layout(engine, agent, lane)
    path = spelled(engine, f"{layout.notes}/{drafts.slug(title)}.md")
    if path == layout.index_note:
        raise SyncdError("this is the name of the index", path=path, remedy="Give another title.")
    note = drafts.durable(title, description, kind, text)
    held = _read(engine, path)
    if held is None or replace:
        _write(engine, path, note, agent)
    elif not drafts.says_the_same(decode(held) or "", note):
        raise SyncdError(
            "a different note already has this name",
            path=path,
            remedy="Give another title, or add --replace.",
        )
    index = layout.index_note
    try:
        listing = _point(engine, agent, index, path, title, description, renew=held is None or replace)
    except SyncdError as error:
        cause = f"{path} is saved, but not its index line: {error.cause}"
        raise SyncdError(cause, path=index, remedy=f"{error.remedy} Then repeat the command.") from None
    rules = engine.rules
    excess = over_budget(index, listing, rules.contract.format_of(index), rules.budgets.get(index))
    return Written(path, index, excess)


def checkpoint(
    engine: Engine,
    agent: str,
    title: str,
    *,
    next_step: str,
    built: str = "",
    verified: str = "",
    broke: str = "",
    lane: str | None = None,
) -> Written:
    """A new time-stamped note in the lane's memory/conversations/."""
    _require(next_step, "a checkpoint needs its next step")
    title, now = drafts.one_line(_label(engine, title)), engine.clock.now()
    stamp = time.strftime("%Y-%m-%d-%H%M%S", time.gmtime(now))
    stem = f"{lane_layout(engine, agent, lane).notes}/conversations/{stamp}-{drafts.slug(title)}"
    path, number = spelled(engine, f"{stem}.md"), 1
    while _read(engine, path) is not None:
        number += 1
        path = spelled(engine, f"{stem}-{number}.md")
    sections = {"Built": built, "Verified": verified, "Broke": broke, "Next step": next_step}
    _write(engine, path, drafts.report(title, now, sections), agent)
    return Written(path)


def promotable(engine: Engine, path: str) -> bytes:
    contract = engine.rules.contract
    data = _read(engine, path) if contract.includes(path) else None
    if data is None:
        raise SyncdError("there is no such note", path=path, remedy="`syncd search` shows notes' paths.")
    if contract.surface_of(path) == "wiki":
        raise SyncdError("this note is in the wiki already", path=path, remedy="Name one outside it.")
    return data


def promote(
    engine: Engine, path: str, data: bytes, *, to: str | None = None, replace: bool = False
) -> Written:
    """Put the bytes of the note at `path` into this library's wiki, as the human. `to` is a name or a folder/ there."""
    contract = engine.rules.contract
    lanes = [lane.name for lane in contract.lanes if lane.owner == HUMAN]
    is_all_wiki = (whole := contract.lane_of("")) is not None and whole.owner == HUMAN
    root = "" if is_all_wiki else lane_root(engine, HUMAN, next(iter(lanes), "wiki")) + "/"
    name = (to or "").removeprefix(root)
    if not name or name.endswith("/"):
        name += posixpath.basename(path).lstrip(".")  # Obsidian hides a name that starts with a dot.
    target = root + name if contract.includes(root + name) else f"{root}{name}.md"
    if not is_plain(target) or not is_encodable(target):
        raise SyncdError(
            "this name does not stay in the wiki", path=to, remedy="Give one such as Topic/Page.md."
        )
    target = spelled(engine, target)
    if not replace and _read(engine, target) not in (None, data):
        raise SyncdError(
            "the wiki has a different page by this name", path=target, remedy="Add --to NAME, or --replace."
        )
    human.write(engine, target, data, HUMAN)
    return Written(target)


def _point(
    engine: Engine, agent: str, index: str, path: str, title: str, description: str, renew: bool
) -> str:
    """Give the note its line, without undoing what an agent may be writing to the index just now."""
    before = _read(engine, index)
    old = decode(before or b"")
    if old is None:
        raise SyncdError("the index is not text", remedy="Put it back with `syncd restore`.")
    new = drafts.with_pointer(index, old, path, title, description, renew=renew)
    if new == old:
        return new
    if new.startswith(old) and (not old or old[-1] in "\r\n" or new[len(old)] in "\r\n"):
        human.write(engine, index, new[len(old) :].lstrip("\r\n").encode(), agent, append=True)
        return new
    data = encode_like(new, before or b"")
    if data is None:
        raise SyncdError("its encoding cannot hold this text", remedy="Save the index as UTF-8.")
    human.write(engine, index, data, agent, over=before or b"")
    return new


def _require(text: str, cause: str) -> None:
    if not text.strip():
        raise SyncdError(cause, remedy="Give it in words.")


def _label(engine: Engine, text: str | None) -> str:
    """Text for a title. It goes into a file's name, and so into journals and logs, where no secret may."""
    return mask(text, find(text, engine.rules.allowed)).strip() if text else ""


def _read(engine: Engine, path: str) -> bytes | None:
    engine.patient = False
    engine.catch_up([path])
    engine.presence.require()
    return engine.writer.read(path)


def _write(engine: Engine, path: str, text: str, agent: str) -> None:
    if not is_encodable(text):
        raise SyncdError(
            "the text is not valid UTF-8", path=path, remedy="Pass it on standard input instead."
        )
    human.write(engine, path, text.encode(), agent)
