"""`handoff`: bring a project's handoff up to date where it lies, and make one only if it has none."""

import os
import re
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from resolver import secrets
from resolver.encoding import decode, encode_like
from resolver.tree_files import MARKER, NOTE_LIMIT, is_encodable
from syncd.actions import human
from syncd.actions.folders import is_folder, lane_layout, spelled
from syncd.actions.machine import reading
from syncd.actions.writing import Written
from syncd.agents.handoffs import text as handoff_text
from syncd.agents.handoffs.reading import Handoffs
from syncd.agents.handoffs.text import Section
from syncd.agents.own_files import path_in, text_of
from syncd.agents.witness import look
from syncd.data.search.projects import is_within_reach
from syncd.data.surfaces import drafts
from syncd.data.tree.paths import join
from syncd.engine.core import Engine
from syncd.errors import SyncdError
from syncd.home.folder import Home, write_private

_NAME = "HANDOFF.md"


def library_of(first: Home, agent: str, project: str) -> Home:
    """The library that holds the project: by its path, or the first with a handoff of that name to write."""
    homes = first.libraries()
    if not homes[1:] or "\0" in project:
        return first
    if _is_path(project):
        is_relative = not os.path.isabs(project) and not re.match(r"~|\.\.?(?:[/\\]|$)", project)
        return first if is_relative else first.holding(project)
    for home in homes:
        with suppress(SyncdError), reading(home) as engine:
            known = _known(engine, home.membership().tree)
            own = [path for path in known.named(project) if home.is_further or not known.is_an_agents(path)]
            if any(
                not home.is_further or engine.rules.may_write(agent, path, engine.clock.now()) for path in own
            ):
                return home
    return first


def _is_path(project: str) -> bool:
    return project in (".", "..") or project.startswith("~") or bool({"/", os.sep} & set(project))


def _known(engine: Engine, tree: str) -> Handoffs:
    return Handoffs.among(
        engine.history.current(), tree, engine.rules.contract, engine.config.search.projects
    )


def handoff(
    engine: Engine,
    tree: str,
    agent: str,
    project: str,
    sections: Mapping[Section, str],
    lane: str | None = None,
) -> Written:
    """`project` is a name, or the path of its folder or its handoff. Only `sections` change."""
    human.check_agent(engine, agent)
    if not sections:
        raise SyncdError(
            "there is nothing to record", remedy="Give the state, the next step or another section."
        )
    if not is_encodable(project + "".join(sections.values())) or "\0" in project + "".join(sections.values()):
        raise SyncdError("this is not valid UTF-8 text", remedy="Write it again.")
    known, newer = _known(engine, tree), None
    if _is_path(project):
        path = _at(engine, known, project)
    else:
        path, newer = _named(engine, known, agent, secrets.mask(project), lane)
    before = _read_outside(path) if os.path.isabs(path) else human.current(engine, path)
    text = decode(before or b"")
    if text is None:
        raise SyncdError("this handoff is not text", path=path, remedy="Correct it, or move it away.")
    if newer:
        theirs = text_of(known.file(newer))
        text, sections = text or theirs, {**handoff_text.read(theirs), **sections}
    if not sections.get(Section.NEXT, text).strip():
        raise SyncdError("a handoff needs its next step", remedy="Give it in words, with --next.")
    title = f"{drafts.one_line(Path(known.file(path)).parent.name)} handoff"
    text = handoff_text.updated(text or drafts.report(title, engine.clock.now(), {}), sections)
    data = encode_like(drafts.restamped(text, engine.clock.now()), before or b"")
    if data is None:
        raise SyncdError("its encoding cannot hold this text", path=path, remedy="Save it as UTF-8 first.")
    if os.path.isabs(path):
        return _write_outside(engine, known, path, before, data)
    human.write(engine, path, data, agent, over=before or b"")
    return Written(path, warning=newer and f"It carries on from {newer}, which is in another lane.")


def _at(engine: Engine, known: Handoffs, given: str) -> str:
    """Like any PATH, it is the tree's unless it says otherwise or only the other reading exists."""
    here, there = (
        os.path.realpath(os.path.join(top, os.path.expanduser(given))) for top in (os.getcwd(), known.tree)
    )
    place = here if re.match(r"\.\.?(?:[/\\]|$)", given) or not os.path.exists(there) else there
    if os.path.isfile(place):
        is_handoff = (
            engine.rules.contract.surface_of(path_in(known.tree, place) or Path(place).name) == "handoff"
        )
        if not (is_handoff and engine.rules.contract.includes(Path(place).name)):
            raise SyncdError("this file is no handoff", path=given, remedy="Name the project, or its folder.")
        found = place
    else:
        found = known.file(known.of_folder(place) or os.path.join(place, _NAME))
    if os.path.isdir(os.path.dirname(found)):
        if path := path_in(known.tree, found):
            return spelled(engine, path)
        if any(is_within_reach(top, found) for top in known.folders):
            return found
    raise SyncdError(
        "this is not a folder in the tree, nor a project under `[search] projects`",
        path=given,
        remedy="Give the project's name, or add its folder to that setting in config.toml.",
    )


def _named(
    engine: Engine, known: Handoffs, agent: str, name: str, lane: str | None
) -> tuple[str, str | None]:
    """The handoff to write, and a newer one in another agent's lane, to carry on from."""
    found, contract = known.named(name), engine.rules.contract
    # In a library that one agent owns, every project is in its lane.
    if found and not lane and (contract.lane_of("") or not known.is_an_agents(found[0])):
        return _meant(known, name, found), None
    slug, now = drafts.slug(name), engine.clock.now()
    open_folders = (folder for folder in (name, f"projects/{name}") if not contract.lane_of(folder))
    if not (found or lane) and (
        folder := next((folder for folder in open_folders if is_folder(engine, folder)), None)
    ):
        return spelled(engine, join(folder, _NAME)), None
    writable = (path for path in found if not lane and engine.rules.may_write(agent, path, now))
    path = next(writable, None) or spelled(
        engine, f"{lane_layout(engine, agent, lane).folder}/projects/{slug}/{_NAME}"
    )
    return path, found[0] if found and found[0] != path and known.is_an_agents(found[0]) else None


def _meant(known: Handoffs, name: str, found: list[str]) -> str:
    """Of the handoffs that have this name, the only one, or that of the project in which we stand."""
    chosen = found[0] if len(found) == 1 else known.around(os.getcwd())
    if chosen is None or chosen not in found:
        raise SyncdError(
            f"several projects are called {name!r}: {', '.join(found)}", remedy="Give the path of one."
        )
    return chosen


def _read_outside(file: str) -> bytes | None:
    if any(os.path.exists(folder / MARKER) for folder in Path(file).parents):
        raise SyncdError("this is in another syncd tree, which has lanes of its own", path=file)
    # A link in a cloned repository could point at any of the person's files.
    seen = None if os.path.islink(file) else look(file)
    if seen is None or (seen.data is not None and not os.access(file, os.W_OK)):
        raise SyncdError(
            "this is not an ordinary file that can be changed", path=file, remedy="Edit it yourself."
        )
    return seen.data


def _write_outside(engine: Engine, known: Handoffs, file: str, before: bytes | None, data: bytes) -> Written:
    """No journal covers it, so the text that it replaces is kept here."""
    human.refuse_secret(engine, file, decode(data) or "", before)
    if len(data) > NOTE_LIMIT:
        raise SyncdError(f"a note may not be over {NOTE_LIMIT >> 20} MiB", path=file, remedy="Split it.")
    if data == before:
        return Written(file)
    # A purge could not find it, so it must hold no secret.
    old = decode(before or b"") or ""
    kept = before and engine.history.keep(secrets.mask(old).encode() if secrets.find(old) else before)
    engine.db.commit()
    mode = 0o644 if before is None else stat.S_IMODE(os.stat(file).st_mode)
    if _read_outside(file) != before:
        raise SyncdError("it changed meanwhile", path=file, remedy="Run the command again.")
    write_private(file, data)
    os.chmod(file, mode)
    engine.indexer.read_projects(known.tree, engine.config.search.projects)
    return Written(file, warning=f"`syncd cat {kept[:10]}` prints it as it was." if kept else None)
