"""A session's logger behind Python's `logging`."""

from __future__ import annotations

import logging
import sys
from bisect import bisect_right

from structbind_onnxruntime._prototypes import Ints, Logger
from structbind_onnxruntime._runtime import Lease, c_text

# By OrtLoggingLevel.
_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR, logging.CRITICAL)


class _SessionHandler(logging.Handler):
    def __init__(self, session: Lease, target: Logger) -> None:
        super().__init__()
        self._session = session
        self._target = target

    def emit(self, record: logging.LogRecord) -> None:
        self._session.call(
            self._session.api.Logger_LogMessage,
            self._target,
            max(bisect_right(_LEVELS, record.levelno) - 1, 0),
            c_text(self.format(record)),
            _c_path(record.pathname),
            record.lineno,
            c_text(record.funcName or ""),
        )


def _c_path(path: str) -> bytes:
    """A path as a string of ORTCHAR_T, which is wide on Windows."""
    text = c_text(path).decode() + "\0"
    return text.encode("utf-16-le" if sys.platform == "win32" else "utf-8")


def session_logger(session: Lease, target: Logger, name: str) -> logging.Logger:
    severity = session.get(Ints, session.api.Logger_GetLoggingSeverityLevel, target)
    # Not getLogger: that would keep one logger for each node for ever.
    logger = logging.Logger(name, _LEVELS[severity])
    logger.addHandler(_SessionHandler(session, target))
    return logger
