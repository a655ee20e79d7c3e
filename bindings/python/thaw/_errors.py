"""What thaw raises and warns of. native/errors.c finds these by name."""


class Error(Exception):
    """The base of thaw's exceptions."""

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "thaw"  # For tracebacks.


class ArgumentError(Error, ValueError):
    """The call itself is wrong."""


class FileError(Error, OSError):
    """The system or the network failed."""


class NotFoundError(FileError, FileNotFoundError):
    """There is no such file or model."""


class ModelError(Error):
    """A model's file is damaged, foreign or incomplete."""


class UnsupportedError(Error):
    """The model is sound, but needs something that thaw lacks."""


class DataError(Error, ValueError):
    """The inputs are malformed, or do not fit the model."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out, or would pass `max_memory`."""


class CancelledError(Error):
    """The call's `cancel` event was set."""


class StateError(Error, RuntimeError):
    """The object cannot do that now: it is closed, or this is one of its own callbacks."""


class Notice(UserWarning):
    """Something to know, though the call goes on: a guess that was made, a text that was cut."""
