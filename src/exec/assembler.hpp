// Turns the columns that one form of file stores into those of a projection: it widens types, and
// adds missing columns, partitions, positions and Variant fields.
#pragma once

#include "column/array.hpp"
#include "exec/row_choice.hpp"
#include "plan/step.hpp"

namespace parquetry {

class Assembler {
 public:
  /// Queues uploading the partitions' dictionaries, which all results then share.
  Assembler(Device& device, const Listing& listing, const Projection& projection);

  /// The result shares the arrays that need no change. Work that reads the others has finished.
  [[nodiscard]] HostVector<Array> assemble(Device& device, const Step& step, const RowChoice& rows,
                                           HostVector<Array> stored) const;

 private:
  const Listing& listing_;
  const Projection& projection_;
  /// By member.
  std::map<uint32_t, Array> dictionaries_;
};

}  // namespace parquetry
