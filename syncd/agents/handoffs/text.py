"""The sections of a handoff, however its writer headed them. Changing one leaves every other line as it was."""

import re
from enum import StrEnum

from resolver.fences import code_blocks, ends_in_code
from resolver.light import Mapping, NamedTuple
from syncd.data.surfaces.frontmatter import frontmatter, unix_lines


class Section(StrEnum):
    """Each is the heading that syncd gives it."""

    STATE = "State"
    DONE = "Done"
    BLOCKED = "Blocked"
    DO_NOT_TOUCH = "Do not touch"
    NEXT = "Next step"


_WHAT = r"(?:what (?:is |s |was |has been |we |i |got )?)?"
_NAMES = {
    Section.STATE: r"(?:current |project )?(?:state|status)|where (?:it|things|we) (?:stands?|are)",
    Section.DONE: rf"{_WHAT}(?:work |already |recently )?(?:done|completed?|finished|accomplished)"
    r"(?: work| tasks| so far| today| this session)?",
    Section.BLOCKED: rf"{_WHAT}(?:current |known |open )?(?:blocked|blockers?|blocking)(?: on| by| issues| items)?",
    Section.DO_NOT_TOUCH: r"(?:(?:what|things|files) not to|do not|don t|dont|never) (?:touch|change|modify|edit)"
    r"(?: list| these)?|hands off|off limits",
    Section.NEXT: rf"{_WHAT}(?:the )?(?:exact |immediate |recommended |suggested |up |to do )?next"
    r"(?: steps?| actions?| tasks?| up| session)?",
}
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*?)[ \t#]*$")
_UNDERLINE = re.compile(r"(=+|--+)[ \t]*$")
_RULE = re.compile(r"([-*_])(?: *\1){2,} *$")
# `Next: …`, `- **Next:** …`, or a line that is only `**Next**`.
_LABEL = re.compile(
    r"((?:[-*+] )?([^:\n]{1,40}):[*_]*)(?:[ \t]+|$)|(((?:\*\*|__)[^:\n]{1,40}(?:\*\*|__)))[ \t]*$"
)
_BULLET = re.compile(r"(?:[-*+]|\d+[.)]) ")
_FOOTER = re.compile(r"\s*(?:<!--.*-->\s*)?$")
_DATE = re.compile(r"20\d\d-\d\d-\d\d")
_LABELS = 7  # A label's level: below every heading's.


class _Mark(NamedTuple):
    line: int
    body: int  # The first line after it.
    level: int
    section: Section | None
    head: str  # Its line, without any of the section's text.
    inline: str  # The text that follows it on that line.
    date: str  # Of the entry that it is part of, in a handoff that is kept as a log.


def read(text: str) -> dict[Section, str]:
    lines = unix_lines(text).split("\n")
    found = {}
    for section, (mark, stop) in _sections(lines).items():
        body = lines[mark.body : stop]
        body = [line.removeprefix("  ") for line in body] if mark.level == _LABELS else body
        found[section] = "\n".join([mark.inline, *body]).strip()
    return found


def updated(text: str, sections: Mapping[Section, str]) -> str:
    """`text` with these sections replaced or added. One that is given as "" is emptied."""
    newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
    for section in (section for section in Section if section in sections):
        text += newline if text and not text.endswith(("\n", "\r")) else ""
        rows = re.findall(r"[^\r\n]*(?:\r\n?|\n)", text)
        start, stop, lines = _change(
            [row.rstrip("\r\n") for row in rows], section, unix_lines(sections[section]).strip()
        )
        text = "".join([*rows[:start], *(line + newline for line in lines), *rows[stop:]])
    return text


def _change(lines: list[str], section: Section, text: str) -> tuple[int, int, list[str]]:
    """Which lines go, and those that take their place."""
    present = _sections(lines)
    if section not in present:
        level = min((mark.level for mark, _ in present.values() if mark.level < _LABELS), default=2)
        # Inside a code block that was never closed, the heading would be code.
        gap = [*_closing_fence(lines), *[""] * bool(lines and lines[-1].strip())]
        added = [*gap, f"{'#' * level} {section}", "", *_nested(text, level)]
        return len(lines), len(lines), added if text else []
    mark, stop = present[section]
    if mark.level == _LABELS:
        body = _nested(text, 2)
        inline = body.pop(0) if mark.inline and body and not re.match(r"[-*+#>`~]|\d+[.)] ", text) else ""
        head = f"{mark.head} {inline}".rstrip()
        return mark.line, stop, [head, *(line and f"  {line}" for line in body)]
    heading = [mark.head] if mark.inline else lines[mark.line : mark.body]
    is_tight = stop > mark.body and bool(lines[mark.body].strip())
    return mark.line, stop, [*heading, *[""] * bool(text and not is_tight), *_nested(text, mark.level)]


def _closing_fence(lines: list[str]) -> list[str]:
    text = "\n".join(lines)
    return re.findall(r"`{3,}|~{3,}", lines[max(code_blocks(text))])[:1] if ends_in_code(text) else []


def _nested(text: str, level: int) -> list[str]:
    """The text's lines, with its own headings so far down that they stay inside the section."""
    lines, code = text.split("\n") if text else [], _code_lines(text)
    headings = {
        at: found for at, line in enumerate(lines) if at not in code and (found := _HEADING.match(line))
    }
    down = max(0, level + 1 - min((len(found[1]) for found in headings.values()), default=_LABELS))
    for at, found in headings.items():
        lines[at] = f"{'#' * min(len(found[1]) + down, 6)} {found[2]}" if down else lines[at]
    # A rule at the margin would end the section. Indented, it looks the same.
    for at, line in enumerate(lines):
        lines[at] = f"  {line}" if at not in code and (_RULE.match(line) or _UNDERLINE.match(line)) else line
    return lines + _closing_fence(lines)


def _sections(lines: list[str]) -> dict[Section, tuple[_Mark, int]]:
    """Each section's mark, and the line after its text."""
    code = _code_lines("\n".join(lines))
    marks = _marks(lines, code)
    headings = [mark for mark in marks if mark.level < _LABELS]
    chosen = _choose(headings)
    spans = {
        section: (mark.body, _heading_stop(lines, code, mark, headings, chosen))
        for section, mark in chosen.items()
    }
    # `Blocked: …` under Done is one of the things done. Under a heading such as Status, it is a section.
    taken = [range(*span) for section, span in spans.items() if section is not Section.STATE]
    labels = [
        mark for mark in marks if mark.level == _LABELS and not any(mark.line in span for span in taken)
    ]
    chosen = _choose([*headings, *labels])
    return {
        section: (
            mark,
            _label_stop(lines, mark)
            if mark.level == _LABELS
            else _heading_stop(lines, code, mark, headings, chosen),
        )
        for section, mark in chosen.items()
    }


def _choose(marks: list[_Mark]) -> dict[Section, _Mark]:
    """Of several for one section: the outermost, then the one with the latest date, then the first."""
    ranked = sorted(marks, key=lambda mark: (-mark.level, mark.date, -mark.line))
    return {mark.section: mark for mark in ranked if mark.section}


def _code_lines(text: str) -> set[int]:
    return {at for block in code_blocks(text).items() for at in range(*block)}


def _marks(lines: list[str], code: set[int]) -> list[_Mark]:
    text = "\n".join(lines)
    marks, dates, label_stop = list[_Mark](), dict[int, str](), 0
    for at in range(text.count("\n", 0, frontmatter(text)[1]), len(lines)):
        line, below = lines[at], lines[at + 1] if at + 1 < len(lines) else ""
        if at in code or (marks and at < marks[-1].body) or (at < label_stop and line[:1].isspace()):
            continue
        if mark := _heading(at, line, below, dates):
            marks.append(mark)
        elif (
            line[:1].strip() and (label := _LABEL.match(line)) and (section := _section(label[2] or label[4]))
        ):
            head, inline = label[1] or label[3], line[label.end() :].strip()
            if head.count("**") % 2:  # All of the line is bold.
                head, inline = f"{head}**", inline.replace("**", "", 1)
            marks.append(_Mark(at, at + 1, _LABELS, section, head, inline, max(dates.values(), default="")))
            label_stop = _label_stop(lines, marks[-1])
    return _without_title(marks)


def _heading(at: int, line: str, below: str, dates: dict[int, str]) -> _Mark | None:
    """The mark of a line that is a heading. `dates`, those of the headings above by level, is kept up to date."""
    heading = _HEADING.match(line)
    if not (heading or (line[:1].isalpha() and _UNDERLINE.match(below))):
        return None
    level = len(heading[1]) if heading else 1 if "=" in below else 2
    name, _, inline = (heading[2] if heading else line).partition(": ")
    for deeper in [above for above in dates if above > level]:
        del dates[deeper]
    dates[level] = max(_DATE.findall(line), default="")
    inline = inline.strip() if heading and not _DATE.fullmatch(inline.strip()) else ""
    body = at + (1 if heading else 2)
    return _Mark(at, body, level, _section(name), line.partition(": ")[0], inline, max(dates.values()))


def _without_title(marks: list[_Mark]) -> list[_Mark]:
    """`# Status` or `# Next` may be the title of the whole note."""
    levels = [mark.level for mark in marks if mark.level < _LABELS]
    if levels[:1] == [1] and levels.count(1) == 1 and levels[1:]:
        return [mark for mark in marks if mark.level != 1]
    return marks


def _section(name: str) -> Section | None:
    words = " ".join(re.findall(r"[^\W\d_]+", re.split(r" [-—–/] |[(\[]", name)[0].casefold()))
    return next((section for section, pattern in _NAMES.items() if re.fullmatch(pattern, words)), None)


def _heading_stop(
    lines: list[str], code: set[int], mark: _Mark, headings: list[_Mark], chosen: dict[Section, _Mark]
) -> int:
    ends = [
        other.line
        for other in (*chosen.values(), *(heading for heading in headings if heading.level <= mark.level))
    ]
    stop = min((line for line in ends if line > mark.line), default=len(lines))
    stop = next((at for at in range(mark.body, stop) if at not in code and _RULE.match(lines[at])), stop)
    while stop > mark.body and _FOOTER.match(lines[stop - 1]):
        stop -= 1
    return stop


def _label_stop(lines: list[str], mark: _Mark) -> int:
    """What is indented under it, or listed after it. Where a line may be about something else, it is left out."""
    stop, is_item = mark.body, bool(_BULLET.match(mark.head))
    for at in range(mark.body, len(lines)):
        line, is_first = lines[at], stop == mark.body and not mark.inline
        if not line.strip():
            continue
        label = _LABEL.match(line)
        is_label = label and (not _BULLET.match(line) or _section(label[2] or label[4]))
        is_other = is_item or is_label or any(form.match(line) for form in (_HEADING, _RULE, _FOOTER))
        follows = at == stop and (_BULLET.match(line) or line[0].islower())
        if not line[0].isspace() and (is_other or not (is_first or follows)):
            break
        stop = at + 1
    return stop
