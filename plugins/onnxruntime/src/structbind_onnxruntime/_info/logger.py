"""A session's logger behind Python's `logging`."""

import logging
import sys
from bisect import bisect_right

from structbind_onnxruntime._c_api.prototypes import Logger
from structbind_onnxruntime._c_api.runtime import api, c_text
from structbind_onnxruntime._info.handles import Session

# By OrtLoggingLevel.
_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR, logging.CRITICAL)


class _SessionHandler(logging.Handler):
    def __init__(self, session: Session, target: Logger) -> None:
        super().__init__()
        self._session, self._target = session, target

    def emit(self, record: logging.LogRecord) -> None:
        _held = self._session.hold()
        level = max(bisect_right(_LEVELS, record.levelno) - 1, 0)
        # The path is a string of ORTCHAR_T, which is wide on Windows.
        path = c_text(record.pathname).decode() + "\0"
        where = path.encode("utf-16-le" if sys.platform == "win32" else "utf-8"), record.lineno
        message, function = c_text(self.format(record)), c_text(record.funcName or "")
        api().Logger_LogMessage(self._target, level, message, *where, function)


def session_logger(session: Session, target: Logger, name: str) -> logging.Logger:
    # Not getLogger: that would keep one logger for each node for ever.
    logger = logging.Logger(name, _LEVELS[api().severity(target)])
    logger.addHandler(_SessionHandler(session, target))
    return logger
