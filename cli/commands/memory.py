"""The memory loop: `recall`, the commands that write back, and `check`."""

import dataclasses
import os
import sys
from typing import Annotated, Literal

import typer

from cli import libraries
from cli.options import Json, Library, at_terminal
from cli.output import count, say, say_json, tell
from cli.recall import answer
from resolver.contract import HUMAN
from resolver.encoding import decode
from resolver.tree_files import NOTE_LIMIT
from syncd.actions import check as lints
from syncd.actions import writing
from syncd.actions.machine import working
from syncd.agents.handoffs import writing as handing_off
from syncd.agents.handoffs.text import Section
from syncd.data.search.reader import STALE
from syncd.errors import SyncdError
from syncd.home.folder import Home
from syncd.home.policy import load_policy

Agent = Annotated[str, typer.Option("--agent", help="Who is writing: an agent's name, or `human`.")]
Lane = Annotated[
    str | None, typer.Option(help="Write in this lane, such as `shared`, and not in the agent's own.")
]
NextStep = Annotated[str, typer.Option("--next", help="The next step.")]


def recall(
    query: Annotated[list[str], typer.Argument(help="A question, or a few words.")],
    agent: Annotated[str | None, typer.Option(help="Whose startup surface and index to try first.")] = None,
    whole: Annotated[bool, typer.Option("--whole", help="Give the whole of the best note.")] = False,
    wiki: Annotated[bool, typer.Option("--wiki", help="Look in the wiki too.")] = False,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Only notes dated or changed since then.")
    ] = None,
    budget: Annotated[
        int | None, typer.Option(metavar="TOKENS", min=1, help="The most to hand over.")
    ] = None,
    library: Library = None,
    json: Json = False,
) -> None:
    """Answer from the cheapest tier of the memory that can, and say what it cost."""
    answer(query, agent, whole, wiki, since, budget, json, library)


def remember(
    agent: Agent,
    type: Annotated[
        Literal["preference", "decision", "project", "reference", "user", "feedback"],
        typer.Option(case_sensitive=False, help="What kind of fact it is."),
    ],
    text: Annotated[str | None, typer.Argument(help="The fact. Without it, standard input is read.")] = None,
    title: Annotated[
        str | None, typer.Option(help="Names the note. The default is how the text starts.")
    ] = None,
    description: Annotated[str | None, typer.Option(help="The index line's hint: when to read it.")] = None,
    lane: Lane = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a note with this title.")] = False,
    json: Json = False,
) -> None:
    """Save one fact as a typed note, and add its line to the index."""
    fact = _given(text)
    with working(Home(), survey=False) as engine:
        written = writing.remember(
            engine, agent, fact, type=type, title=title, description=description, lane=lane, replace=replace
        )
    _report(written, json)


def checkpoint(
    title: Annotated[str, typer.Argument(help="What the work was.")],
    agent: Agent,
    next_step: NextStep,
    built: Annotated[str, typer.Option(help="What was built.")] = "",
    verified: Annotated[str, typer.Option(help="What was verified, and how.")] = "",
    broke: Annotated[str, typer.Option(help="What broke.")] = "",
    lane: Lane = None,
    json: Json = False,
) -> None:
    """Record where a piece of work stands, in a time-stamped note."""
    with working(Home(), survey=False) as engine:
        written = writing.checkpoint(
            engine, agent, title, next_step=next_step, built=built, verified=verified, broke=broke, lane=lane
        )
    _report(written, json)


def handoff(
    project: Annotated[str, typer.Argument(help="The project's name, or the path of its folder.")],
    agent: Agent,
    state: Annotated[
        str | None, typer.Argument(help="Where it stands. Without it, a pipe on standard input is read.")
    ] = None,
    next_step: Annotated[str | None, typer.Option("--next", help="The next step.")] = None,
    done: Annotated[str | None, typer.Option(help="What is done.")] = None,
    blocked: Annotated[str | None, typer.Option(help="What is blocked, and by what.")] = None,
    do_not_touch: Annotated[str | None, typer.Option(help="What must be left alone.")] = None,
    lane: Lane = None,
    json: Json = False,
) -> None:
    """Update these sections of a project's handoff, and keep the rest. An empty text clears one."""
    if state == "-" or (state is None and sys.stdin is not None and not at_terminal()):
        state = _given(state).strip() or None
    given = {
        Section.STATE: state,
        Section.DONE: done,
        Section.BLOCKED: blocked,
        Section.DO_NOT_TOUCH: do_not_touch,
        Section.NEXT: next_step,
    }
    sections = {section: text for section, text in given.items() if text is not None}
    home = Home() if lane else handing_off.library_of(Home(), agent, project)
    with working(home) as engine:
        written = handing_off.handoff(engine, home.membership().tree, agent, project, sections, lane)
    _report(written, json, home)


def promote(
    path: Annotated[str, typer.Argument(help="The note.")],
    to: Annotated[str | None, typer.Option(help="Its name in the wiki, or a folder/ there.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a page with this name.")] = False,
    library: Library = None,
    json: Json = False,
) -> None:
    """Copy a note into your wiki: a library of your own, if you have one. This is the human's command."""
    home, note = libraries.note(path, library)
    with working(home, survey=False) as engine:
        data = writing.promotable(engine, note)
    wiki = next(filter(_is_the_humans, home.libraries()), home.first)
    if to and os.path.isabs(os.path.expanduser(to)):
        wiki, inner = libraries.folders(to, None)[0]
        to = inner + "/" * bool(inner and to.endswith(("/", os.sep)))
    with working(wiki, survey=False) as engine:
        written = writing.promote(engine, note, data, to=to, replace=replace)
    _report(written, json, wiki)


def _is_the_humans(home: Home) -> bool:
    lane = policy.contract.lane_of("") if (policy := load_policy(home)) else None
    return lane is not None and lane.owner == HUMAN


def check(library: Library = None, json: Json = False) -> None:
    """Lint the seven surfaces: pointers, types, next actions and budgets."""
    problems = [(home, problem) for home in libraries.every(library) for problem in _problems(home)]
    if json:
        say_json([libraries.tagged(home, dataclasses.asdict(problem)) for home, problem in problems])
    else:
        for home, problem in problems:
            say(f"{libraries.shown(home, problem.path)}:{problem.line}: {problem.kind}: {problem.message}")
        say(f"{count(len(problems), 'problem')}." if problems else "No problems.")
    if problems:
        raise typer.Exit(1)


def _problems(home: Home) -> list[lints.Problem]:
    with working(home) as engine:
        online, rules = engine.online, engine.rules
        if not online:
            tell(STALE)
        return lints.check(
            home, rules.contract, lambda: lints.listing(engine.files) if online else None, rules.budgets
        )


def _given(text: str | None) -> str:
    if text not in (None, "-"):
        return text
    if sys.stdin is None or (at_terminal() and text is None):
        raise typer.BadParameter("give the text as an argument, or on standard input")
    data = sys.stdin.buffer.read(NOTE_LIMIT + 1)
    read = decode(data) if len(data) <= NOTE_LIMIT else None
    if read is None:
        raise SyncdError(
            f"standard input is not text, or is over {NOTE_LIMIT >> 20} MiB", remedy="Pass a note."
        )
    return read


def _report(written: writing.Written, json: bool, home: Home | None = None) -> None:
    home = home or Home()
    if json:
        say_json(libraries.tagged(home, dataclasses.asdict(written)))
        return
    say(
        f"Wrote {libraries.shown(home, written.path)}"
        + (f", and named it in {written.index}." if written.index else ".")
    )
    if written.warning:
        tell(f"{written.index or written.path}: {written.warning}")
