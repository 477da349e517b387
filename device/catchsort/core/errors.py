"""Errors that a user can act on. The command line prints them as one line, without a traceback."""


class CatchsortError(Exception):
    """The message names the cause and, where there is one, the fix."""


class PhotoError(CatchsortError):
    """A photo is missing, unreadable or incomplete."""


class DataError(CatchsortError):
    """A data set or table cannot be used as it is."""


class ModelError(CatchsortError):
    """A model file is missing, damaged or wrong for the job."""


class SettingsError(CatchsortError):
    """A setting or option is unknown or out of range."""


class CameraError(CatchsortError):
    """A camera or video cannot be read."""


class StateError(CatchsortError):
    """The state folder cannot be used."""


class GateError(CatchsortError):
    """The gate's outputs cannot be driven."""


def first_line(error: BaseException) -> str:
    """A library's message, cut down to fit into one of ours."""
    return str(error).strip().partition("\n")[0][:240]
