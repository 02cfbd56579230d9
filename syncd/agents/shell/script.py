"""What a command says that it will do, in whichever shell. No agent lists the files that a command wrote."""

import os
import re
from itertools import pairwise

from resolver.light import Callable, Sequence, suppress
from syncd.agents.lanes import Lanes
from syncd.agents.shell.outline import (
    ALTER,
    COPY,
    MENTIONED,
    PLACED,
    PUT,
    REMOVE,
    REMOVED,
    REPLACE,
    UNLINK,
    WRITE,
    WRITTEN,
    Outline,
    Overwrite,
)
from syncd.agents.shell.words import STAR, UNKNOWN, Variables, absolute, is_exact, typed
from syncd.platforms import native

# Codex reports a patch in a here-document a second time, as the tool itself.
READERS = frozenset(
    ": [ [[ ag apply_patch basename bat cat cmp column comm cut date df diff dirname du echo egrep exit false "  # noqa: SIM905
    "fd fgrep file grep head hexdump jq less ls md5sum more nl od paste printf pwd readlink realpath return rg "
    "set sha1sum sha256sum sleep stat strings tac tail test tr tree true type wc which xxd zcat".split()
)
PRINTERS = frozenset(
    "ag awk bat cat cut egrep fgrep grep head less more nl rg sed sort tac tail uniq".split()  # noqa: SIM905
)
# What follows one of these picks files out or leaves them out, and is not itself a path.
_FILTERS = ("--exclude", "--exclude-dir", "--ignore")

_USES = {WRITE: WRITTEN, REPLACE: WRITTEN, COPY: PLACED, PUT: PLACED, UNLINK: REMOVED, REMOVE: REMOVED}

# What a command prints, worked out only if another one makes use of it.
Lines = Callable[[], list[str]]


def unknown() -> list[str]:
    return [UNKNOWN]


class Script:
    """A command line, read. The reader of each shell's language tells it what the line runs and writes."""

    def __init__(self, text: str, cwd: str, lanes: Lanes, powershell: bool = False) -> None:
        self.changes: list[tuple[str, int]] = []  # What it plainly does, in the terms of `outline`.
        self.targets: list[tuple[str, int]] = []  # Each path or pattern that it may change, and its use.
        self.overwrites: list[Overwrite] = []
        self.syncd_overwrites: list[Overwrite] = []  # A path may be relative to the tree.
        self.reads: list[str] = []  # What it may print, or make something of.
        self.sources: list[str] = []  # What it has read so far, other than just to print it.
        self.syncd_calls: list[list[str]] = []
        self.literals: list[str] = []  # Text that it prints or feeds to a command.
        self.lanes, self.start = lanes, native.path_of(cwd)
        self.variables: Variables = {name: [value] for name, value in os.environ.items()}
        self.variables |= {
            "PWD": [self.start],
            "OLDPWD": [UNKNOWN],
            "HOME": [native.path_of(os.path.expanduser("~"))],
        }
        self.depth = self.steps = 0
        self.stayed_in: str | None = None  # Where a `cd` that must fail leaves the shell.
        self.succeeded: bool | None = None  # Known only of a `cd`.
        self._may_have_made_folders = False
        with suppress(RecursionError):
            if powershell:
                from syncd.agents.shell.powershell import read

                read(self, text)
            else:
                from syncd.agents.shell.commands import Reader

                Reader(self).read(text)

    @property
    def cwd(self) -> str:
        """Where the shell is left."""
        return "".join(self.variables["PWD"])

    @cwd.setter
    def cwd(self, folder: str) -> None:
        self.variables["PWD"] = [folder]

    @property
    def outline(self) -> Outline:
        return Outline(self.cwd, self.reads, self.overwrites, self.syncd_overwrites)

    def run(self, words: list[str], stdin: Lines = unknown) -> None:
        """A program that another shell starts. It may be one that runs others, such as `bash` or `xargs`."""
        from syncd.agents.shell.commands import Reader

        Reader(self).run(words, stdin, [], {})

    def write(self, path: str, kind: int, lines: list[str]) -> None:
        self.literals += map(typed, lines)
        self.change(path, kind)

    def settle(self) -> None:
        """After a `cd` that must fail, the shell goes on where it was."""
        self.cwd, self.stayed_in = self.stayed_in or self.cwd, None

    def restore(self, variables: Variables) -> None:
        self.variables.clear()
        self.variables.update(variables)

    def move(self, program: str, operands: list[str]) -> None:
        stack = self.variables.get("DIRSTACK", [])
        if program == "popd":
            word, self.variables["DIRSTACK"] = (stack or [UNKNOWN])[0], stack[1:]
        elif program == "pushd":
            word, self.variables["DIRSTACK"] = (operands or [UNKNOWN])[0], [self.cwd, *stack]
        else:
            word = "".join(
                self.variables["OLDPWD"] if operands == ["-"] else operands[:1] or self.variables["HOME"]
            )
        folder = self.lanes.matches(self.absolute(word))[0]
        folder = os.path.normpath(folder) if is_exact(folder) else folder
        if not self._may_have_made_folders and self.lanes.is_missing(folder) and self.stayed_in is None:
            self.stayed_in = self.cwd
        self.succeeded = self.lanes.is_folder(folder) or None
        self.variables.update({"OLDPWD": [self.cwd], "PWD": [folder]})

    def program(
        self, program: str, arguments: list[str], stdin: Lines = unknown, documents: Sequence[str] = ()
    ) -> Lines:
        if (program == "py" or program.startswith("python")) and arguments[:2] in (
            ["-m", "cli"],
            ["-m", "cli.main"],
            ["-m", "syncd"],
        ):
            program, arguments = "syncd", arguments[2:]
        if program == "syncd":
            self._syncd([typed(word) for word in arguments])
        elif program in ("echo", "printf"):
            self.literals.append(typed(" ".join(arguments)))
        elif program not in READERS:
            self._writer(program, arguments, stdin, documents)
        elif program in PRINTERS:
            self._print(arguments)
        self._may_have_made_folders |= program not in READERS
        cwd = self.cwd

        def printed() -> list[str]:
            from syncd.agents.shell.listers import lines_of

            return lines_of(program, arguments, cwd, self.lanes, stdin)

        return printed

    def _writer(self, program: str, arguments: list[str], stdin: Lines, documents: Sequence[str]) -> None:
        from syncd.agents.shell.writers import WRITERS, Run

        run = Run(arguments, self.cwd, self.lanes, stdin)
        if program not in WRITERS:
            run.complete = False
        elif "--help" not in arguments and "--version" not in arguments:
            WRITERS[program](run)
        for source in run.sources:
            self.read_for_use(source)
        if not run.complete:
            self.mention(arguments, documents)
        elif program in PRINTERS and not run.changes:
            self._print(arguments)
        for path, kind in run.changes:
            self.change(path, kind)

    def _print(self, arguments: list[str]) -> None:
        self.read(*(word for word in arguments if word and not word.startswith("-")))

    def _syncd(self, arguments: list[str]) -> None:
        self.syncd_calls.append(arguments)
        if arguments[:1] == ["write"] and "--append" not in arguments:
            self.syncd_overwrites += [
                (word, tuple(self.sources))
                for before, word in pairwise(arguments)
                if before != "--agent" and word[:1] != "-"
            ]

    def change(self, path: str, kind: int) -> None:
        self.changes.append((path, kind))
        if kind == ALTER:
            return
        folder, name = os.path.split(path)
        # A name such as `$(date +%F).md` is a pattern.
        self._name(
            os.path.join(folder, name.replace(UNKNOWN, STAR)) if name[-1:].isalnum() else path, _USES[kind]
        )
        if kind in (REPLACE, COPY, PUT) and UNKNOWN not in path:
            self.overwrites.append((typed(path), tuple(self.sources)))

    def mention(self, arguments: list[str], documents: Sequence[str]) -> None:
        """A program that may write to whatever it is given, or where it is run."""
        self._may_have_made_folders = True
        for before, word in pairwise(["", *arguments]):
            if before not in _FILTERS and word.partition("=")[0] not in _FILTERS:
                word = word.partition("=")[2] if word.startswith("-") else word
                self._name(word)
                self._mention_strings(word)
        for document in documents:
            self._mention_strings(document)
        if self.cwd != self.start:
            self._name(self.cwd)

    def _mention_strings(self, code: str) -> None:
        """Paths in the strings of a program given inline."""
        if "'" in code or '"' in code:
            for found in re.findall(r"""'([^'\n]{1,500})'|"([^"\n]{1,500})\"""", code):
                if ("." in (string := "".join(found)) or "/" in string) and UNKNOWN not in string:
                    self._name(os.path.expanduser(string))

    def _name(self, word: str, use: int = MENTIONED) -> None:
        if word and len(word) < 1024 and "\n" not in word and UNKNOWN not in (path := self.absolute(word)):
            self.targets.append((typed(path), use))
            if use == MENTIONED:
                self.sources.append(typed(path))

    def read(self, *words: str) -> None:
        self.reads += [typed(path) for path in map(self.absolute, words) if UNKNOWN not in path]

    def read_for_use(self, word: str) -> None:
        first = len(self.reads)
        self.read(word)
        self.sources += self.reads[first:]

    def absolute(self, word: str) -> str:
        return absolute(self.cwd, word)
