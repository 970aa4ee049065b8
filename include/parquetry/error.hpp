#pragma once

#include <stdexcept>

namespace parquetry {

/// What a read throws. Arguments that make no sense throw std::invalid_argument instead.
class ParquetError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The bytes are not valid Parquet.
class CorruptFileError : public ParquetError {
 public:
  using ParquetError::ParquetError;
};

/// The file is valid, but uses something that parquetry doesn't read.
class UnsupportedError : public ParquetError {
 public:
  using ParquetError::ParquetError;
};

/// The read needs more memory than there is, or passes a stated limit.
class LimitError : public ParquetError {
 public:
  using ParquetError::ParquetError;
};

/// The bytes could not be fetched.
class SourceError : public ParquetError {
 public:
  using ParquetError::ParquetError;
};

/// The GPU is missing or failed.
class DeviceError : public ParquetError {
 public:
  using ParquetError::ParquetError;
};

/// A bug in parquetry.
class InternalError : public ParquetError {
 public:
  using ParquetError::ParquetError;
};

}  // namespace parquetry
