"""What svmcore raises. Every message names the cause and, where there is one, the cure."""


class InputError(ValueError):
    """Data or a parameter that cannot be used."""


class ArtifactError(ValueError):
    """A model that cannot be written, or a file that is damaged or of a newer format."""
