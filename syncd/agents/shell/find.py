"""What `find` would act on. It is tried on the lanes that are closed to the agent, and nowhere else."""

import os
import posixpath
import stat
import time
from fnmatch import fnmatchcase
from itertools import islice

from resolver.light import Iterator
from syncd.agents.lanes import Lanes
from syncd.agents.shell.words import UNKNOWN, absolute, is_exact, typed

RUNNERS = ("-exec", "-execdir", "-ok", "-okdir")
PRINTERS = ("-print", "-print0")
WRITERS = ("-fprint", "-fprint0", "-fls", "-fprintf")
_ACTIONS = ("-delete", "-printf", "-ls", *RUNNERS, *PRINTERS, *WRITERS)
_SETTINGS = (
    "-depth",
    "-xdev",
    "-mount",
    "-noleaf",
    "-follow",
    "-maxdepth",
    "-mindepth",
    "-regextype",
    "-true",
)
_OPERATORS = ("(", ")", "!", "-not", "-a", "-and", "-o", "-or", ",")
_ALONE = (
    *_OPERATORS,
    *PRINTERS,
    *"-delete -ls -prune -quit -empty -true -false -depth -xdev -mount -noleaf -follow -daystart".split(),  # noqa: SIM905
    *("-readable", "-writable", "-executable", "-nouser", "-nogroup"),
)
_MOST_TRIED = 5000

# A test or an action with its arguments, or an operator.
Term = tuple[str, ...]


class Find:
    def __init__(self, arguments: list[str], cwd: str, lanes: Lanes) -> None:
        self._cwd, self._lanes = cwd, lanes
        words = list(arguments)
        while words[:1] in (["-H"], ["-L"], ["-P"], ["-E"]):
            del words[0]
        count = next(
            (at for at, word in enumerate(words) if word[:1] == "-" or word in ("(", "!")), len(words)
        )
        self.starts, self._terms = words[:count] or ["."], list(_terms(words[count:]))
        if not any(term[0] in _ACTIONS for term in self._terms):
            self._terms = [("(",), *self._terms, (")",), ("-print",)]
        self.actions = [term for term in self._terms if term[0] in _ACTIONS]
        self._levels = range(self._number("-mindepth", 0), self._number("-maxdepth", 64) + 1)

    def takes_every_file(self) -> bool:
        harmless = [term for term in self._terms if term[0] in _SETTINGS or term == ("-type", "f")]
        return len(harmless) + 1 == len(self._terms) and self._levels.start <= 1 and self._levels.stop > 64

    def found(self, action: Term) -> list[str]:
        """A word for all that it may find under each start, and a file that it surely finds in each closed lane."""
        words = []
        for start in self.starts:
            for folder in self._lanes.matches(absolute(self._cwd, start)):
                spelled = start if is_exact(start) else folder
                is_file = self._lanes.exists(folder) and not self._lanes.is_folder(folder)
                if not is_file:
                    words.append(os.path.join(spelled, UNKNOWN))
                if self._lanes.exists(folder) and 0 in self._levels and action in self._reached(spelled):
                    words.append(spelled)
                routes = [root.split("/") for root in self._lanes.closed_under(folder)]
                for route in [[]] if self._lanes.exists(folder) and self._lanes.is_closed(folder) else routes:
                    for path in islice(self._walk(spelled, route, 0), _MOST_TRIED):
                        if action in self._reached(path) and self._lanes.is_closed(absolute(self._cwd, path)):
                            words.append(path)
                            break
        return words

    def _walk(self, path: str, route: list[str], level: int) -> Iterator[str]:
        """Down `route` to a lane, and then through all of it."""
        if not route and level in self._levels:
            yield path
        file = absolute(self._cwd, path)
        if level + 1 >= self._levels.stop or (level and self._lanes.is_link(file)):
            return
        if self._lanes.is_folder(file) and (
            level not in self._levels or ("-prune",) not in self._reached(path)
        ):
            for name in route[:1] or self._lanes.names(file):
                yield from self._walk(posixpath.join(path, name), route[1:], level + 1)

    def _number(self, setting: str, default: int) -> int:
        given = [term[1] for term in self._terms if term[0] == setting and term[1].isdecimal()]
        return int(given[-1]) if given else default

    def _reached(self, path: str) -> list[Term]:
        """The actions that surely run on a file, and `-prune` if that may."""
        try:
            status = os.lstat(absolute(self._cwd, path))
        except OSError:
            return []
        trial = _Trial(self._terms, path, status, self._lanes, absolute(self._cwd, path))
        trial.either(True)
        return trial.reached


class _Trial:
    """The expression on one file. None stands for "cannot tell", as a result and as whether a part is run."""

    def __init__(self, terms: list[Term], path: str, status: os.stat_result, lanes: Lanes, file: str) -> None:
        self._terms, self._path, self._status, self._lanes, self._file = (
            terms[::-1],
            path,
            status,
            lanes,
            file,
        )
        self.reached: list[Term] = []

    def either(self, runs: bool | None) -> bool | None:
        result = self._all(runs)
        while self._take("-o", "-or"):
            result = _not(_and(_not(result), _not(self._all(_and(runs, _not(result))))))
        return result

    def _all(self, runs: bool | None) -> bool | None:
        result: bool | None = True
        while self._terms and self._terms[-1][0] not in ("-o", "-or", ")"):
            if not self._take("-a", "-and"):
                result = _and(result, self._one(_and(runs, result)))
        return result

    def _one(self, runs: bool | None) -> bool | None:
        if self._take("!", "-not"):
            return _not(self._one(runs))
        if self._take("("):
            result = self.either(runs)
            self._take(")")
            return result
        term = self._terms.pop() if self._terms else ("",)
        if runs or (runs is None and term == ("-prune",)):
            self.reached.append(term)
        return self._test(term[0], typed(term[-1], UNKNOWN))

    def _test(self, name: str, value: str) -> bool | None:
        if name in _SETTINGS or name == "-prune" or (name in _ACTIONS and name not in RUNNERS):
            return True
        if UNKNOWN in value:
            return None
        if name in ("-name", "-iname", "-path", "-ipath", "-wholename"):
            text = os.path.basename(self._path.rstrip("/")) if name in ("-name", "-iname") else self._path
            return fnmatchcase(text.lower(), value.lower()) if name[1] == "i" else fnmatchcase(text, value)
        if name == "-type":
            return stat.filemode(self._status.st_mode)[0].replace("-", "f") in value.split(",")
        if name == "-empty":
            is_folder = stat.S_ISDIR(self._status.st_mode)
            return not (self._lanes.names(self._file) if is_folder else self._status.st_size)
        if name in ("-mtime", "-mmin") and value.lstrip("+-").isdecimal():
            age = (time.time() - self._status.st_mtime) // (86400 if name == "-mtime" else 60)
            limit = int(value.lstrip("+-"))
            return age > limit if value[0] == "+" else age < limit if value[0] == "-" else age == limit
        return None

    def _take(self, *names: str) -> bool:
        return bool(self._terms and self._terms[-1][0] in names and self._terms.pop())


def _terms(words: list[str]) -> Iterator[Term]:
    rest = iter(words)
    for word in rest:
        if word in RUNNERS:
            command: list[str] = []
            while (part := next(rest, ";")) != ";" and (part != "+" or command[-1:] != ["{}"]):
                command.append(part)
            yield (word, *command)
        else:
            count = 0 if word in _ALONE else 2 if word == "-fprintf" else 1
            yield (word, *(next(rest, "") for _ in range(count)))


def _and(first: bool | None, second: bool | None) -> bool | None:
    return False if first is False or second is False else first and second


def _not(value: bool | None) -> bool | None:
    return None if value is None else not value
