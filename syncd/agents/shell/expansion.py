"""Expanding a command's words as bash would, as far as that can be done without running anything."""

import os

from resolver.light import Callable
from syncd.agents.shell.syntax import BARE, OPAQUE, QUOTED, VARIABLE, Node, Piece, Word
from syncd.agents.shell.words import UNKNOWN, Variables, is_exact, some_of, wild

_MOST_WORDS = 256


class Expander:
    def __init__(self, variables: Variables, output_of: Callable[[Node], list[str]]) -> None:
        self.variables, self._output_of = variables, output_of

    def words(self, words: list[Word]) -> list[str]:
        return [field for word in words for choice in _braces(word) for field in self._fields(choice)]

    def text(self, word: Word) -> str:
        """As in an assignment, where nothing is split or matched."""
        return "".join(" ".join(self._values(piece)) for piece in self._with_home(word))

    def _fields(self, word: Word) -> list[str]:
        fields = [""]
        for piece in self._with_home(word):
            values = self._values(piece)
            if piece.kind == BARE:
                values = [wild(piece.text)]
            elif piece.kind != QUOTED and not piece.quoted:
                values = wild(" ".join(values)).split()
            if values:
                fields[-1:] = [fields[-1] + values[0], *values[1:]]
        return fields if fields != [""] or any(piece.kind == QUOTED for piece in word) else []

    def _values(self, piece: Piece) -> list[str]:
        if piece.kind == VARIABLE:
            return self._variable(piece.text)
        lines = self._output_of(piece.body) if piece.body else [piece.text]
        return [UNKNOWN] if piece.kind == OPAQUE else ["\n".join(lines)]

    def _variable(self, expression: str) -> list[str]:
        """One that the hook does not have is unknown and not empty, since the agent's shell may have it."""
        length = next((at for at, mark in enumerate(expression) if not (mark.isalnum() or mark == "_")), None)
        name = expression[:length] or expression[:1]
        values, rest = self.variables.get("@" if name == "*" else name), expression[len(name) :]
        if values is None:
            return [UNKNOWN]
        if name in "@*" or rest in ("[@]", "[*]"):
            return values if rest in ("", "[@]", "[*]") else [UNKNOWN]
        value = values[0] if values else ""
        if not rest or (value and rest.lstrip(":")[:1] in ("-", "=", "?")):
            return [value]
        return [_trimmed(value, rest)]

    def _with_home(self, word: Word) -> Word:
        if not word or word[0].kind != BARE or "~" not in word[0].text:
            return word
        before, _, after = word[0].text.partition("~")
        user, slash, rest = after.partition("/")
        if (before and not is_assignment(before)) or before[-1:] not in "=" or (word[1:] and not slash):
            return word
        if user in ("", "+", "-"):
            home = Piece(VARIABLE, {"": "HOME", "+": "PWD", "-": "OLDPWD"}[user], quoted=True)
        else:
            home = Piece(QUOTED, os.path.expanduser(f"~{user}"))
        return [Piece(BARE, before), home, Piece(BARE, slash + rest), *word[1:]]


def is_assignment(text: str) -> bool:
    return "=" in text and text.partition("=")[0].removesuffix("+").isidentifier()


def _trimmed(value: str, operation: str) -> str:
    """`${name%pattern}` and its three relatives."""
    from fnmatch import fnmatchcase

    side, pattern = operation[0], operation.lstrip(operation[0])
    if side not in "%#" or not set("$`'\"\\").isdisjoint(pattern) or len(value) > 4096:
        return UNKNOWN
    lengths = range(len(value) + 1)
    for length in reversed(lengths) if operation.startswith(side * 2) else lengths:
        cut = length if side == "#" else len(value) - length
        gone, left = (value[:cut], value[cut:]) if side == "#" else (value[cut:], value[:cut])
        if fnmatchcase(gone, pattern):
            return left if is_exact(value) else some_of(left)
    return value if is_exact(value) else UNKNOWN


def _braces(word: Word) -> list[Word]:
    if not any(piece.kind == BARE and "{" in piece.text for piece in word):
        return [word]
    letters = [part for piece in word for part in (piece.text if piece.kind == BARE else [piece])]
    done: list[Word] = []
    waiting = [letters]
    while waiting and len(done) < _MOST_WORDS:
        if choices := _first_choices(letters := waiting.pop()):
            waiting += reversed(choices)
        else:
            done.append(_joined(letters))
    return done


def _first_choices(letters: list[str | Piece]) -> list[list[str | Piece]]:
    """The words that the first complete `{a,b}` or `{1..3}` makes."""
    groups: list[list[int]] = []
    for index, letter in enumerate(letters):
        if letter == "{":
            groups.append([index])
        elif letter == "," and groups:
            groups[-1].append(index)
        elif letter == "}" and groups:
            marks = [*groups.pop(), index]
            choices = [letters[start + 1 : marks[at + 1]] for at, start in enumerate(marks[:-1])]
            if choices := choices if choices[1:] else _sequence(choices[0]):
                return [[*letters[: marks[0]], *choice, *letters[index + 1 :]] for choice in choices]
    return []


def _sequence(letters: list[str | Piece]) -> list[list[str | Piece]]:
    first, dots, last = "".join(each if isinstance(each, str) else UNKNOWN for each in letters).partition(
        ".."
    )
    if not dots:
        return []
    if not (first.isdecimal() and last.isdecimal() and len(first + last) < 20):
        return [[Piece(OPAQUE)]]
    low, high = sorted((int(first), int(last)))
    width = len(first) if first.startswith("0") else 0
    return [[*str(number).zfill(width)] for number in range(low, high + 1)[:_MOST_WORDS]]


def _joined(letters: list[str | Piece]) -> Word:
    word: Word = []
    for letter in letters:
        if isinstance(letter, str) and word and word[-1].kind == BARE:
            word[-1].text += letter
        else:
            word.append(Piece(BARE, letter) if isinstance(letter, str) else letter)
    return word
