// An open source of bytes.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "device/device.hpp"
#include "io/file_system.hpp"
#include "parquetry/source.hpp"

namespace parquetry {

class Input {
 public:
  using Version = std::array<int64_t, 3>;

  struct Place {
    const Input* file;
    int64_t offset;
  };

  virtual ~Input() = default;

  /// What errors call it.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual int64_t size() const = 0;
  /// Copies bytes that lie within size() to the host. Any thread may call it. Throws SourceError,
  /// also if the file has been written to since it was opened.
  virtual void read(int64_t offset, std::span<uint8_t> target) const = 0;
  /// The whole file, if `device` can read it where it lies; else null.
  [[nodiscard]] virtual const uint8_t* in_place(DeviceId device) const = 0;
  /// Differs between two openings of a path if the file was replaced or written to.
  [[nodiscard]] virtual Version version() const { return {}; }
  /// Whether a read from it may take a round trip.
  [[nodiscard]] virtual bool is_remote() const { return false; }
  /// Gives up a local file's descriptor, so that each read opens it again. No read may be running.
  virtual void close_between_reads() {}
  /// Whether it gives the plaintext of some encrypted pages, and the input that has them as stored.
  [[nodiscard]] virtual bool decrypts() const { return false; }
  [[nodiscard]] virtual const Input& stored() const { return *this; }
  /// Where a byte comes from, if this input joins others.
  [[nodiscard]] virtual Place locate(int64_t offset) const { return {this, offset}; }
};

/// Throws InternalError unless the bytes lie within the input.
void check_range(const Input& input, int64_t offset, size_t bytes);

/// Holds a directory open, for the relative paths among the sources. Null if there are none.
Directory directory_for(std::span<const Source> sources, const char* directory = ".");

/// A GPU buffer is read after the work that is queued on `stream`. A relative path starts at
/// `directory`, or else at the working directory.
std::unique_ptr<Input> open_input(const Source& source, Stream stream, Directory directory = {});

}  // namespace parquetry
