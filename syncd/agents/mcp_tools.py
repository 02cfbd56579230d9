"""What an agent can do through MCP. Each docstring is what its model reads, and costs tokens every turn."""

import dataclasses
import os
import re
import time
from contextlib import suppress
from typing import Literal

from resolver import secrets
from resolver.budgets import over_budget
from resolver.contract import SHARED
from resolver.encoding import decode, encode_like
from resolver.records import version_of
from resolver.tree_files import is_encodable, is_ignored
from syncd.actions import human, searching, writing
from syncd.actions.activity import Filter, activity, described
from syncd.actions.folders import spelled
from syncd.actions.machine import reading, working
from syncd.actions.when import moment
from syncd.agents.handoffs import writing as handing_off
from syncd.agents.handoffs.text import Section
from syncd.data.search import gate
from syncd.data.search.reader import STALE, Filters, Reader
from syncd.data.tree.paths import tree_path
from syncd.engine.core import Engine
from syncd.errors import SyncdError
from syncd.home import spool
from syncd.home.folder import Home

_PAGE = 24_000  # Characters. Agents cut a longer result short, or move it into a file.
_MOST_HITS = 50
_VERSION = 10


class Tools:
    def __init__(self, home: Home, agent: str) -> None:
        self._home, self._agent = home, agent

    def recall(self, query: str, whole: bool = False, since: str = "", budget: int | None = None) -> str:
        """Answer a question from the shared memory at the least cost. Try this first.

        `whole` gives all of the best note. `since` (such as 3d or 2026-03-02) leaves out older notes. `budget` is
        the most tokens to return."""
        self._freshen()
        start = moment(since) if since else None
        home, answer = searching.best_of(
            self._home.libraries(),
            lambda home: gate.recall(home, query, agent=self._agent, whole=whole, since=start, budget=budget),
        )
        answer = searching.with_usable_paths(home, answer)
        return _paragraphs(STALE * answer.stale, answer.summary, answer.text)

    def search(
        self,
        query: str,
        limit: int = 10,
        surface: Literal["startup", "index", "durable", "episodic", "handoff", "shared", "wiki"]
        | None = None,
        lane: str | None = None,
        type: str | None = None,
        since: str = "",
    ) -> str:
        """List passages from every agent's notes, best first. Any text is a query. `since` is as for recall."""
        self._freshen()
        filters = Filters(False, surface, lane, type, moment(since) if since else None)
        hits, stale, faults = searching.search(
            self._home.libraries(), query, min(max(limit, 1), _MOST_HITS), filters
        )
        found = "\n".join(
            f"{searching.usable(home, hit.path)}:{hit.line}  {hit.heading or hit.title}\n  {hit.snippet}"
            for home, hit in hits
        )
        partial = (
            "No passage matches the whole query. These come closest." if hits and hits[0][1].partial else ""
        )
        return _paragraphs(*faults, STALE * stale, partial, found or "Nothing found.")

    def read(self, path: str, line: int = 1) -> str:
        """Read a note that recall or search pointed at, from `line` on."""
        if other := self._elsewhere(path):
            return other.read(path, line)
        with reading(self._home) as engine:
            # A project's handoff is outside the tree, and known only to the index.
            text = self._indexed(path) if os.path.isabs(path) else None
            head = path
            if text is None and engine.presence.check():
                path = self._note(engine, path)
                data = engine.writer.read(path)
                if data is not None:
                    text = _text(path, data)
                    text = secrets.mask(text, secrets.find(text, engine.rules.allowed))
                    head = f"{_shown(engine, path)}, version {version_of(data)[:_VERSION]}"
            elif text is None:
                path = _shown(engine, path.removeprefix(os.path.join(self._home.membership().tree, "")))
                text, head = self._indexed(path), f"{path}. {STALE}"
        if text is None:
            raise SyncdError("there is no such note", path=path, remedy="`search` gives notes' paths.")
        first = max(line, 1)
        rest = "\n".join(text.replace("\r\n", "\n").split("\n")[first - 1 :])
        if len(rest) > _PAGE:
            end = rest.find("\n", _PAGE)
            if 0 <= end < len(rest) - 1:
                following = first + rest.count("\n", 0, end) + 1
                rest = f"{rest[:end]}\n[It goes on at line {following}.]"
        return f"{head}\n\n{rest}"

    def activity(
        self, since: str = "1d", path: str = "", agent: str = "", machine: str = "", limit: int = 30
    ) -> str:
        """List who changed which notes, newest first. `since` is such as 2h, 3d, yesterday or 2026-03-02."""
        self._freshen()
        home, most = (self._elsewhere(path) or self)._home, min(max(limit, 1), 4 * _MOST_HITS)
        tree = home.membership().tree
        under = tree_path(tree, os.path.join(tree, path)) if path.strip("./") and path != tree else ""
        rows = []
        for library in [home] if under or home.is_further else home.libraries():
            with reading(library) as engine:
                entries = activity(engine, Filter(under, moment(since), agent, machine), most)
            place = [f"in {library.membership().tree}"] if library.is_further else []
            rows += [(entry.change.time, [*described(entry), *place]) for entry in entries]
        lines = (
            "  ".join([time.strftime("%Y-%m-%d %H:%M", time.localtime(when)), *cells])
            for when, cells in sorted(rows, key=lambda row: -row[0])[:most]
        )
        return "\n".join(line.rstrip() for line in lines) or "Nothing has changed."

    def write(self, path: str, text: str, append: bool = False, replaces: str | None = None) -> str:
        """Write a note, signed, in your own lane or the shared one. The path is relative to the tree.

        To overwrite a note, give as `replaces` the version that `read` showed."""
        if other := self._elsewhere(path):
            return other.write(path, text, append, replaces)
        with working(self._home) as engine:
            path, held = self._current(engine, path)
            unread = held and not append and version_of(held)[:_VERSION] != (replaces or "")[:_VERSION]
            # A trespass has a better refusal coming.
            allowed = engine.rules.may_write(self._agent, path, engine.clock.now())
            if unread and (allowed or engine.rules.contract.enforce != "block"):
                raise SyncdError(
                    "it has changed since you read it" if replaces else "this note exists already",
                    path=path,
                    remedy="`read` it and give its version as `replaces`, or use `append` or `edit`.",
                )
            if append:
                return self._write(engine, path, text, None)
            old = decode(held or b"") or ""
            if "\r\n" in old:  # `read` does not show them.
                text = _with_ends(text, "\r\n")
            masks = [
                finding
                for finding in secrets.find(old, engine.rules.allowed)
                if f"[masked {finding.kind}]" in text
            ]
            if masks:
                raise SyncdError(
                    f"the text holds the mask that `read` showed on line {masks[0].line}",
                    path=path,
                    remedy="Use `edit` for the other lines, or name a variable in its place.",
                )
            return self._write(engine, path, text, held or b"")

    def edit(self, path: str, old: str, new: str) -> str:
        """Replace text that occurs once in a note, signed."""
        if other := self._elsewhere(path):
            return other.edit(path, old, new)
        with working(self._home) as engine:
            path, held = self._current(engine, path)
            if held is None:
                raise SyncdError("there is no such note", path=path, remedy="Make it with `write`.")
            text = _text(path, held)
            pattern = r"\r?\n".join(map(re.escape, _with_ends(old, "\n").split("\n")))
            found = list(re.finditer(pattern, text)) if old else []
            if len(found) != 1:
                raise SyncdError(
                    f"`old` occurs {len(found)} times in it",
                    path=path,
                    remedy="`read` the note, and give text that occurs once.",
                )
            start, end = found[0].span()
            new = _with_ends(new, "\r\n") if "\r\n" in text else new
            return self._write(engine, path, text[:start] + new + text[end:], held)

    def remember(
        self,
        text: str,
        type: Literal["preference", "decision", "project", "reference"],
        title: str | None = None,
        description: str | None = None,
        shared: bool = False,
        replace: bool = False,
    ) -> str:
        """Save one lasting fact as a note, with its index line. `description` says when to read it.

        `shared` is for what every agent must know. `replace` overwrites the note with this title."""
        with working(self._home) as engine:
            lanes = [lane.name for lane in engine.rules.contract.lanes if lane.owner == SHARED]
            lane = next(iter(lanes), SHARED) if shared else None
            return _report(
                writing.remember(
                    engine,
                    self._agent,
                    text,
                    type=type,
                    title=title,
                    description=description,
                    lane=lane,
                    replace=replace,
                )
            )

    def checkpoint(
        self, title: str, next_step: str, built: str = "", verified: str = "", broke: str = ""
    ) -> str:
        """Record where a piece of work stands, in a time-stamped note."""
        with working(self._home) as engine:
            return _report(
                writing.checkpoint(
                    engine,
                    self._agent,
                    title,
                    next_step=next_step,
                    built=built,
                    verified=verified,
                    broke=broke,
                )
            )

    def handoff(
        self,
        project: str,
        state: str = "",
        next_step: str = "",
        done: str = "",
        blocked: str = "",
        do_not_touch: str = "",
    ) -> str:
        """Update a project's handoff, for whoever takes it up next. `project` is its name or its folder.

        Each text replaces that section, and the rest stays."""
        given = {
            Section.STATE: state,
            Section.DONE: done,
            Section.BLOCKED: blocked,
            Section.DO_NOT_TOUCH: do_not_touch,
            Section.NEXT: next_step,
        }
        # Models send "" for what they have nothing to say about.
        sections = {section: text for section, text in given.items() if text.strip()}
        home = handing_off.library_of(self._home, self._agent, project)
        with working(home) as engine:
            written = handing_off.handoff(engine, home.membership().tree, self._agent, project, sections)
        return _report(dataclasses.replace(written, path=searching.usable(home, written.path)))

    def _freshen(self) -> None:
        """With the daemon down, an agent must still find what it has just written."""
        for home in filter(spool.waiting, self._home.libraries()):
            with suppress(SyncdError, OSError), working(home):
                pass

    def _elsewhere(self, path: str) -> "Tools | None":
        """The tools of another library, if the path leads into one."""
        if (
            self._home.is_further
            or "\0" in path
            or not is_encodable(path)
            or not os.path.isabs(os.path.expanduser(path))
        ):
            return None
        home = self._home.holding(path)
        return Tools(home, self._agent) if home.is_further else None

    def _indexed(self, path: str) -> str | None:
        with Reader(self._home.index) as reader:
            return reader.text(path) if is_encodable(path) else None

    def _note(self, engine: Engine, given: str) -> str:
        tree = self._home.membership().tree
        path = spelled(engine, tree_path(tree, os.path.join(tree, os.path.expanduser(given))))
        if "[masked " in path:
            # `search` gave it this name.
            notes = [note for note in engine.history.current() if _shown(engine, note) == path]
            if not notes:
                raise SyncdError("there is no such note", path=path, remedy="`search` gives notes' paths.")
            path = notes[0]
        if is_ignored(path) or not engine.rules.contract.includes(path):
            patterns = ", ".join(engine.rules.contract.include)
            raise SyncdError("this is not a note", path=path, remedy=f"Notes are named {patterns}.")
        return path

    def _current(self, engine: Engine, given: str) -> tuple[str, bytes | None]:
        engine.presence.require()
        path = self._note(engine, given)
        return path, engine.writer.read(path)

    def _write(self, engine: Engine, path: str, text: str, over: bytes | None) -> str:
        """Put `text` in the place of `over`, or with None append it."""
        if not is_encodable(text):
            raise SyncdError("the text is not valid Unicode", path=path, remedy="Write it again.")
        if (data := encode_like(text, over or b"")) is None:
            raise SyncdError("the note is not Unicode", path=path, remedy="Ask the user to save it as UTF-8.")
        version = human.write(engine, path, data, self._agent, append=over is None, over=over).state.version
        whole = decode(engine.history.text(version) or b"") or ""
        excess = over_budget(
            path, whole, engine.rules.contract.format_of(path), engine.rules.budgets.get(path)
        )
        return f"Wrote {_shown(engine, path)}, version {version[:_VERSION]}. {excess or ''}".rstrip()


def _shown(engine: Engine, path: str) -> str:
    return secrets.mask_path(path, engine.rules.allowed)


def _text(path: str, data: bytes) -> str:
    text = decode(data)
    if text is None:
        raise SyncdError("it is not text", path=path, remedy="Tell the user.")
    return text


def _with_ends(text: str, end: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", end)


def _report(written: writing.Written) -> str:
    named = f", and named it in {written.index}" if written.index else ""
    return f"Wrote {written.path}{named}. {written.warning or ''}".rstrip()


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
