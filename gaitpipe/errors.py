"""The errors that a user can cause. Each message names the value or file at fault and what to try."""


class GaitpipeError(Exception):
    """The call cannot run as it was given."""


class InputError(GaitpipeError):
    """One video, image or folder cannot be read. Other inputs of the same call are unaffected."""


class SettingsError(GaitpipeError):
    """A setting is unknown or out of range."""


class GalleryError(GaitpipeError):
    """A gallery cannot be opened, or cannot take the change that was asked for."""


class ModelError(GaitpipeError):
    """A model cannot be read or trained."""


class NetworkError(GaitpipeError):
    """The person network is missing, or cannot be fetched or run."""


class OutputError(GaitpipeError):
    """A result cannot be written where it was asked for."""
