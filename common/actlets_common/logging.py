"""Loggers below the "actlets" logger, which prints to standard error by default."""

import logging
from functools import cache
from typing import override

from .console import get_console
from .text import escape_controls

_ROOT_LOGGER_NAME = "actlets"


class _ConsoleHandler(logging.Handler):
    """Prints records above any active progress bar, with a prefix for warnings and errors."""

    @override
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        try:
            get_console().print(prefix + self.format(record))
        except Exception:
            self.handleError(record)


def get_logger(module_name: str) -> logging.Logger:
    """Return the logger of a module, as a descendant of the "actlets" logger."""
    logger = _configure_root_logger().getChild(module_name.removeprefix(f"{_ROOT_LOGGER_NAME}."))
    logger.addFilter(_escape_record)
    return logger


def _escape_record(record: logging.LogRecord) -> bool:
    """Escape the message before any handler, including an application's, receives it."""
    record.msg, record.args = escape_controls(record.getMessage(), multiline=True), None
    return True


@cache
def _configure_root_logger() -> logging.Logger:
    """Apply the defaults once, preserving a level or handlers that the application has set."""
    logger = logging.getLogger(_ROOT_LOGGER_NAME)
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)
    if not logger.handlers:
        logger.addHandler(_ConsoleHandler())
        logger.propagate = False  # A handler on Python's root logger would repeat every message.
    return logger
