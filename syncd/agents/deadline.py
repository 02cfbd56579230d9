"""Running a function that may hang on a dead mount, without hanging."""

import _thread
import marshal
import os

from resolver.light import Any, Callable


def within(seconds: float, work: Callable[[], Any], *, may_stick: bool) -> Any:
    """The result of `work`, which must be plain data and must not raise. Raises TimeoutError."""
    return _in_child(seconds, work) if may_stick and hasattr(os, "fork") else _in_thread(seconds, work)


def _in_child(seconds: float, work: Callable[[], Any]) -> Any:
    """It costs a fifth of Python's own start more than a thread."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:  # type: ignore[attr-defined, unused-ignore]
        try:
            # The agent reads until the hook's output is closed, so a stuck child must not hold it.
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):
                os.dup2(nowhere, stream)
            answer = marshal.dumps(work())
            with open(writer, "wb") as pipe:
                pipe.write(answer)
        finally:
            os._exit(0)
    import select  # While the child works.

    os.close(writer)
    with open(reader, "rb") as source:
        if not select.select([source], [], [], seconds)[0]:
            os.kill(child, 9)
            raise TimeoutError
        result = marshal.loads(source.read())
    # Its teardown takes a millisecond, and the hook is about to exit.
    os.waitpid(child, os.WNOHANG)  # type: ignore[attr-defined, unused-ignore]
    return result


def _in_thread(seconds: float, work: Callable[[], Any]) -> Any:
    # `threading` would add a millisecond to every hook.
    results, done = [], _thread.allocate_lock()

    def run() -> None:
        results.append(work())
        done.release()

    done.acquire()
    _thread.start_new_thread(run, ())
    if not done.acquire(timeout=seconds):
        raise TimeoutError
    return results[0]
