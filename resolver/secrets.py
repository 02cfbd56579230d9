"""Finding secrets in text, and masking them. `secret_rules` knows them by shape, and `credentials` by place.

Every note and every agent's write passes through here. Most hold no long unbroken run of key characters,
which a byte search shows far sooner than any regular expression, so the rules are loaded only on demand.
"""

import re

from resolver.light import Collection, Iterable, Iterator, NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from resolver.secret_rules import Rule

_LINE_END = "\r\n?|[\n\v\f\x1c-\x1e\x85\u2028\u2029]"  # All that `splitlines` knows.
_RUN = b"k" * 20
# Most long runs are names such as `memory-sync-daemon-v2` or `MemorySyncDaemonNotes`: short words and numbers.
_WORD = rb"(?:(?:(?:[A-Z][a-z]{2,15}+){2,}+|[A-Z]?[a-z]{1,15}+|[A-Z]{1,15}+)?+\d{0,4}+)"
_NAME = rb"(?:%b[_-])*+%b(?!\w)" % (_WORD, _WORD)
_KEY_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
_SHAPES = bytes(
    b"\n"[0] if byte in b"\r\n" else b"k"[0] if byte in _KEY_LETTERS else b" "[0] for byte in range(256)
)
# Words that may name a credential. Each pattern is compiled only for a text that has one of its words.
_SIGNS = {
    rb"k(?:ey|en(?<=token)|(?<=psk))": (b"key", b"token", b"psk"),
    rb"p(?:ass|w)": (b"pass", b"pw"),
    rb"cre(?:t(?<=secret)|dential)": (b"secret", b"credential"),
    rb"b(?:earer|y(?<=identified by))": (b"bearer", b"identified by"),
    rb"uth(?<=auth)(?!or(?!iz))": (b"auth",),
}
# With no such word and no long run, only a rule in `PHRASES` or a program's option can find anything.
_OTHER_SIGNS = (b"@", b":5432:", b"Private-Lines:", b" -")


class Finding(NamedTuple):
    line: int
    kind: str
    start: int
    end: int
    id: str  # The same wherever the value appears under one name, and safe to publish.
    exact: bool = True  # No other value has this id. One that could be guessed shares it with many.


class _Hit(NamedTuple):
    start: int
    end: int
    kind: str
    owner: str | None  # Whose it is, if a person may have thought of the value.


def find(text: str, allowed: Collection[str] = ()) -> list[Finding]:
    """The secrets in `text`, in order, but for those whose ids are `allowed`."""
    findings = []
    line, counted, covered = 1, 0, 0
    # The sort is stable, so of two rules that match the same span, the earlier one names it.
    for hit in sorted(_hits(text), key=lambda hit: (hit.start, -hit.end)):
        if hit.end <= covered:
            continue
        start = max(hit.start, covered)
        line += _line_ends(text[counted:start])
        counted, covered, identity = start, hit.end, _identity(text[hit.start : hit.end], hit.owner)
        if identity not in allowed:
            findings.append(Finding(line, hit.kind, start, hit.end, identity, hit.owner is None))
    return findings


def mask(text: str, findings: Iterable[Finding] | None = None, *, tell_apart: bool = False) -> str:
    """`text` with each secret replaced by its kind. Every line keeps its number.

    With `tell_apart`, a password's id is added, so that a change of nothing else is still a change.
    """
    pieces, done = [], 0
    for finding in find(text) if findings is None else sorted(findings, key=lambda found: found.start):
        line_ends = re.findall(_LINE_END, text[finding.start : finding.end])
        label = f"{finding.kind} {finding.id}" if tell_apart and not finding.exact else finding.kind
        pieces += [text[done : finding.start], f"[masked {label}]", *line_ends]
        done = finding.end
    return "".join([*pieces, text[done:]])


def find_in_path(path: str, allowed: Collection[str] = ()) -> list[Finding]:
    """The secrets in a file's name and in those of its folders."""
    return find(path.replace("/", "\n"), allowed)


def mask_path(path: str, allowed: Collection[str] = ()) -> str:
    """A path as it may be shown. The ids keep two names apart that differ only in their secrets."""
    for finding in reversed(find_in_path(path, allowed)):
        path = f"{path[: finding.start]}[masked {finding.kind} {finding.id}]{path[finding.end :]}"
    return path


def _hits(text: str) -> list[_Hit]:
    data = text.encode("ascii", "replace")  # One byte for each character.
    lower = data.lower()
    signs, runs = _signs_in(lower), _lines_with_runs(data)
    if not (signs or runs or any(map(data.__contains__, _OTHER_SIGNS))):
        return []
    from resolver import credentials
    from resolver.secret_rules import KEYS, NAMING_PHRASES, PHRASES, is_placeholder, owner_of

    hits = [
        _Hit(*match.span("value"), rule.kind, owner_of(match))
        for rule, match in _matches(text, NAMING_PHRASES + PHRASES if signs else PHRASES, KEYS, runs)
        if not is_placeholder(rule, match)
    ]
    return hits + [_Hit(*found) for found in credentials.find(text, lower, signs)]


def _signs_in(lower: bytes) -> list[int]:
    """Where a word that may name a credential stands."""
    signs = [re.compile(sign) for sign, words in _SIGNS.items() if any(map(lower.__contains__, words))]
    return [hit.start() for sign in signs for hit in sign.finditer(lower)]


def _matches(
    text: str,
    phrases: "Iterable[tuple[str, Rule]]",
    keys: "Iterable[tuple[str, Rule]]",
    spans: list[tuple[int, int]],
) -> "Iterator[tuple[Rule, re.Match[str]]]":
    """Keys are looked for only in `spans`."""
    for rule in dict.fromkeys([rule for sign, rule in phrases if sign in text]):
        for match in re.finditer(rule.pattern, text):
            yield rule, match
    if spans:
        lines = "\n".join([text[start:end] for start, end in spans])
        for rule in dict.fromkeys([rule for sign, rule in keys if sign in lines]):
            pattern = re.compile(rule.pattern)
            for start, end in spans:
                for match in pattern.finditer(text, start, end):
                    yield rule, match


def _lines_with_runs(data: bytes) -> list[tuple[int, int]]:
    shapes = data.translate(_SHAPES)
    spans, end = [], 0
    while (run := shapes.find(_RUN, end)) >= 0:
        if name := re.compile(_NAME).match(data, run):
            end = name.end()
            continue
        end = shapes.find(b"\n", run)
        end = len(shapes) if end < 0 else end
        spans.append((shapes.rfind(b"\n", 0, run) + 1, end))
    return spans


def _line_ends(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def _identity(value: str, owner: str | None) -> str:
    from hashlib import sha256

    def digest(text: str) -> str:
        return sha256("".join(text.split()).encode(errors="replace")).hexdigest()

    # A person's password could be guessed from its hash, so it gives just one byte.
    return digest(value)[:10] if owner is None else digest(owner)[:8] + digest(value)[:2]
