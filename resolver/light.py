"""`NamedTuple`, `suppress` and names for annotations, for what hooks load. A type checker sees the real ones.

Importing `typing` and `contextlib`, and compiling a constructor for each named tuple, takes half as long as
starting Python, and an agent waits for that twice in every tool call.
"""

__all__ = [
    "Any",
    "Callable",
    "Collection",
    "Iterable",
    "Iterator",
    "Mapping",
    "NamedTuple",
    "Sequence",
    "suppress",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
    from contextlib import suppress
    from typing import Any, NamedTuple
else:
    from operator import itemgetter

    Any = object
    Callable = Collection = Iterable = Iterator = Mapping = Sequence = tuple  # It takes any subscript.

    class NamedTuple(tuple):
        def __init_subclass__(cls):
            cls._fields = cls.__match_args__ = tuple(cls.__annotations__)
            cls._field_defaults = {name: vars(cls)[name] for name in cls._fields if name in vars(cls)}
            for index, name in enumerate(cls._fields):
                setattr(cls, name, property(itemgetter(index)))

        def __new__(cls, /, *values, **named):
            if named or len(values) != len(cls._fields):
                rest, known = cls._fields[len(values) :], cls._field_defaults | named
                if len(values) > len(cls._fields) or named.keys() - rest or rest - known.keys():
                    raise TypeError(f"{cls.__name__} takes {', '.join(cls._fields)}")
                values = (*values, *map(known.get, rest))
            return tuple.__new__(cls, values)

        def __getnewargs__(self):
            return tuple(self)

        def __repr__(self):
            fields = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
            return f"{type(self).__name__}({fields})"

        def _asdict(self):
            return dict(zip(self._fields, self, strict=True))

        def _replace(self, /, **changes):
            return type(self)(**self._asdict() | changes)

    class suppress:
        def __init__(self, *kinds):
            self._kinds = kinds

        def __enter__(self):
            return None

        def __exit__(self, kind, error, traceback):
            return isinstance(error, self._kinds)
