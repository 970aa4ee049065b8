"""What a read raises."""


class ParquetError(Exception):
    """A read failed. Arguments that make no sense raise ValueError or TypeError instead."""


class CorruptFileError(ParquetError):
    """The bytes are not valid Parquet."""


class UnsupportedError(ParquetError):
    """The file is valid, but uses something that parquetry doesn't read."""


class LimitError(ParquetError):
    """The read needs more memory than there is, or passes a stated limit."""


class SourceError(ParquetError):
    """The bytes could not be fetched."""


class DeviceError(ParquetError):
    """The GPU is missing or failed."""


class InternalError(ParquetError):
    """A bug in parquetry."""
