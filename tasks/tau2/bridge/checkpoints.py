"""A way back to all that an environment holds: this process waits while a fork goes on."""

import os
import threading

_REWOUND = 75


def go_on_in_a_fork() -> bool:
    """True in the fork. The waiting process gets False once that has rewound, or else ends too."""
    forks_end, parents_end = os.pipe()
    pid = os.fork()
    if pid == 0:
        os.close(parents_end)
        threading.Thread(target=_end_with_parent, args=[forks_end], daemon=True).start()
        return True
    os.close(forks_end)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    os.close(parents_end)
    if status != _REWOUND:
        os._exit(0)
    return False


def rewind() -> None:
    os._exit(_REWOUND)


def _end_with_parent(pipe: int) -> None:
    """Only the parent is killed when the session ends, and a tool may hang here."""
    os.read(pipe, 1)
    os._exit(0)
