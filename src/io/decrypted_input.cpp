#include "io/decrypted_input.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/errors.hpp"
#include "base/host_memory.hpp"
#include "base/host_threads.hpp"
#include "device/slices.hpp"
#include "format/encryption.hpp"
#include "io/page_walk.hpp"

namespace parquetry {
namespace {

struct EncryptedPage {
  /// Of its header's module and its body's.
  ByteRange range;
  /// Among the chunk's pages.
  uint32_t number = 0;
  ModuleId body;
  /// As the file has it, but header_size is that of its module.
  PageHeader stored;
};

struct EncryptedChunk {
  ByteRange range;
  size_t group = 0;
  uint32_t column = 0;

  mutable std::mutex mutex;
  /// Those whose headers have been read, by their offsets.
  mutable std::map<int64_t, EncryptedPage> pages;
};

/// Writes all of its header_size bytes. An unknown field of zeros fills them up.
void write_header(const PageHeader& header, uint8_t* target) {
  uint8_t* const last = target + header.header_size - 1;
  const auto field = [&](uint32_t step, Wire type) { *target++ = tag(step, type); };
  const auto numbers = [&](auto... values) {
    for (uint32_t rest : {2 * static_cast<uint32_t>(values)...}) {
      field(1, Wire::kI32);
      for (; rest >= 0x80; rest >>= 7) *target++ = rest | 0x80;
      *target++ = rest;
    }
  };
  numbers(header.type, header.uncompressed_size, header.compressed_size);
  field(page_details_id(header.type) - 3, Wire::kStruct);
  if (header.type == PageType::kDataV2) {
    numbers(header.num_values, 0, 0, header.encoding, header.definition_size,
            header.repetition_size);
    field(1, header.compressed ? Wire::kTrue : Wire::kFalse);
  } else {
    numbers(header.num_values, header.encoding);
    if (header.type == PageType::kData)
      numbers(header.definition_encoding, header.repetition_encoding);
  }
  field(0, Wire::kStop);
  field(15, Wire::kBinary);
  // The length always takes five bytes, so that it doesn't depend on itself.
  const auto padding = static_cast<uint32_t>(last - target - 5);
  for (int i = 0; i < 5; ++i) *target++ = (padding >> 7 * i & 0x7F) | (i < 4 ? 0x80 : 0);
  std::fill(target, last + 1, 0);
}

class DecryptedInput final : public Input {
 public:
  DecryptedInput(std::unique_ptr<Input> stored, const Footer& footer,
                 std::span<const ModuleId> chunks)
      : stored_(std::move(stored)),
        encryption_(footer.encryption),
        schema_(footer.schema),
        chunks_(chunks.size()) {
    for (size_t i = 0; i < chunks.size(); ++i) {
      EncryptedChunk& chunk = chunks_[i];
      chunk.group = chunks[i].group;
      chunk.column = chunks[i].column;
      const ChunkRange range =
          locate_chunk(footer, static_cast<int64_t>(chunk.group), chunk.column);
      chunk.range = {range.offset, range.offset + range.size};
      if (i != 0 && chunk.range.begin < chunks_[i - 1].range.end) {
        throw CorruptFileError("its pages overlap those of another chunk", location(chunk));
      }
    }
  }

  [[nodiscard]] std::string name() const override { return stored_->name(); }
  [[nodiscard]] int64_t size() const override { return stored_->size(); }
  [[nodiscard]] const uint8_t* in_place(DeviceId /*device*/) const override { return nullptr; }
  [[nodiscard]] Version version() const override { return stored_->version(); }
  [[nodiscard]] bool is_remote() const override { return stored_->is_remote(); }
  [[nodiscard]] bool decrypts() const override { return true; }
  [[nodiscard]] const Input& stored() const override { return *stored_; }
  void close_between_reads() override { stored_->close_between_reads(); }

  void read(int64_t offset, std::span<uint8_t> target) const override {
    const ByteRange all{offset, offset + std::ssize(target)};
    for_each_part(all, [&](ByteRange part, const EncryptedChunk* chunk) {
      const std::span<uint8_t> bytes = target.subspan(part.begin - offset, part.size());
      chunk != nullptr ? read_pages(*chunk, part, bytes) : stored_->read(part.begin, bytes);
    });
  }

  /// Calls work(part, chunk) for the range's parts. The chunk is null between the encrypted ones.
  template <class Work>
  void for_each_part(ByteRange range, const Work& work) const {
    for (auto chunk = first_ending_after(range.begin); range.begin < range.end;) {
      const bool inside = chunk != chunks_.end() && chunk->range.begin <= range.begin;
      const int64_t edge = inside                   ? chunk->range.end
                           : chunk != chunks_.end() ? chunk->range.begin
                                                    : range.end;
      const ByteRange part{range.begin, std::min(edge, range.end)};
      work(part, inside ? &*chunk++ : nullptr);
      range.begin = part.end;
    }
  }

  /// The pages that have a part of the range. It goes on from the last known page before it.
  [[nodiscard]] std::vector<const EncryptedPage*> pages_of(const EncryptedChunk& chunk,
                                                           ByteRange range) const {
    const EncryptedPage* page = last_known(chunk, range.begin);
    if (page == nullptr) page = &first_page_of(chunk);
    std::vector<const EncryptedPage*> pages;
    for (;; page = &page_at(chunk, page->range.end, page->number + 1)) {
      if (page->range.end > range.begin) pages.push_back(page);
      if (page->range.end >= range.end) return pages;
    }
  }

  [[nodiscard]] PageHeader header_at(int64_t offset, uint32_t number) const {
    const auto chunk = first_ending_after(offset);
    if (chunk == chunks_.end() || offset < chunk->range.begin)
      throw InternalError("a page lies in no encrypted chunk");
    return plain_header(page_at(*chunk, offset, number));
  }

 private:
  using Chunks = std::vector<EncryptedChunk>;

  [[nodiscard]] Chunks::const_iterator first_ending_after(int64_t offset) const {
    return std::ranges::upper_bound(chunks_, offset, {},
                                    [](const EncryptedChunk& chunk) { return chunk.range.end; });
  }

  [[nodiscard]] ErrorLocation location(const EncryptedChunk& chunk,
                                       std::optional<int64_t> page = {}) const {
    return {name(), chunk.group, schema_.path(schema_.columns[chunk.column]), page};
  }

  static const EncryptedPage* last_known(const EncryptedChunk& chunk, int64_t offset) {
    const std::scoped_lock lock(chunk.mutex);
    const auto after = chunk.pages.upper_bound(offset);
    return after == chunk.pages.begin() ? nullptr : &std::prev(after)->second;
  }

  [[nodiscard]] const EncryptedPage& first_page_of(const EncryptedChunk& chunk) const {
    return page_at(chunk, chunk.range.begin, 0);
  }

  [[nodiscard]] const EncryptedPage& page_at(const EncryptedChunk& chunk, int64_t offset,
                                             uint32_t number) const {
    const EncryptedPage* known = last_known(chunk, offset);
    if (known != nullptr && known->range.begin == offset) return *known;
    const EncryptedPage page = locating([&] { return location(chunk, number); },
                                        [&] { return read_header(chunk, offset, number); });
    expect_heap_growth(2 * sizeof(page));
    const std::scoped_lock lock(chunk.mutex);
    return chunk.pages.try_emplace(offset, page).first->second;
  }

  [[nodiscard]] EncryptedPage read_header(const EncryptedChunk& chunk, int64_t offset,
                                          uint32_t number) const {
    using enum ModuleType;
    const std::vector<uint8_t> module =
        read_module(*stored_, {offset, chunk.range.end}, kUsualHeaderSize);
    std::vector<uint8_t> plain(module.size());
    const bool follows_dictionary = number != 0 && first_page_of(chunk).body.type != kDataPage;
    ModuleId id{kDictionaryPageHeader, chunk.group, chunk.column,
                number - (follows_dictionary ? 1 : 0)};
    // Not all footers tell whether there is a dictionary, but only the true type is authentic.
    const bool is_dictionary = number == 0 && encryption_->decrypt(id, module, plain.data());
    id.type = kDataPageHeader;
    if (!is_dictionary && !encryption_->decrypt(id, module, plain.data())) refuse_module(id.type);

    PageHeader header;
    const bool parsed = parse_page_header(plain.data(), module.size() - kModuleOverhead, header);
    id.type = is_dictionary ? kDictionaryPage : kDataPage;
    const bool is_data = header.type == PageType::kData || header.type == PageType::kDataV2;
    if (!parsed || !(is_dictionary ? header.type == PageType::kDictionary : is_data) ||
        header.compressed_size < encryption_->overhead(id.type) + level_bytes(header)) {
      refuse_page({}, number, Fault::kPageHeader);
    }
    header.header_size = static_cast<uint32_t>(module.size());
    const int64_t end = offset + header.header_size + header.compressed_size;
    if (end > chunk.range.end) refuse_page({}, number, Fault::kPageSize);
    return {{offset, end}, number, id, header};
  }

  static uint32_t level_bytes(const PageHeader& header) {
    return header.repetition_size + header.definition_size;
  }

  [[nodiscard]] PageHeader plain_header(const EncryptedPage& page) const {
    const uint32_t overhead = encryption_->overhead(page.body.type);
    PageHeader header = page.stored;
    header.header_size += overhead;
    header.compressed_size -= overhead;
    header.has_checksum = false;
    return header;
  }

  void read_pages(const EncryptedChunk& chunk, ByteRange range, std::span<uint8_t> target) const {
    const std::vector<const EncryptedPage*> pages = pages_of(chunk, range);
    const ByteRange whole{pages.front()->range.begin, pages.back()->range.end};
    if (whole.size() != range.size()) {
      const HostArray<uint8_t> plain(whole.size());
      decrypt_pages(chunk, pages, plain);
      std::copy_n(plain.data() + (range.begin - whole.begin), target.size(), target.data());
    } else {
      decrypt_pages(chunk, pages, target);
    }
  }

  void decrypt_pages(const EncryptedChunk& chunk, std::span<const EncryptedPage* const> pages,
                     std::span<uint8_t> target) const {
    const int64_t start = pages.front()->range.begin;
    const uint8_t* file = stored_->in_place(DeviceId{});
    const HostArray<uint8_t> copy(file == nullptr ? target.size() : 0);
    if (file == nullptr) stored_->read(start, copy);
    const uint8_t* bytes = file == nullptr ? copy.data() : file + start;
    for (const EncryptedPage* page : pages) {
      const int64_t place = page->range.begin - start;
      locating([&] { return location(chunk, page->number); },
               [&] { decrypt_page(*page, bytes + place, target.data() + place); });
    }
  }

  void decrypt_page(const EncryptedPage& page, const uint8_t* stored, uint8_t* target) const {
    const std::span body(stored + page.stored.header_size, page.stored.compressed_size);
    // parquet-java leaves a V2 page's levels out of the module, and Arrow doesn't.
    const uint32_t levels = module_size(body) == std::ssize(body) ? 0 : level_bytes(page.stored);
    const PageHeader header = plain_header(page);
    write_header(header, target);
    target = std::copy_n(body.data(), levels, target + header.header_size);
    if (!encryption_->decrypt(page.body, body.subspan(levels), target))
      refuse_module(page.body.type);
    // The checksum is of the encrypted bytes, and adds nothing where they are all authentic.
    if (page.stored.has_checksum && (levels != 0 || !encryption_->authenticates(page.body.type)) &&
        libdeflate_crc32(0, body.data(), body.size()) != page.stored.checksum) {
      refuse_page({}, page.number, Fault::kChecksum);
    }
  }

  std::unique_ptr<Input> stored_;
  std::shared_ptr<const Encryption> encryption_;
  /// For errors. The footer itself may move.
  SchemaTree schema_;
  /// In the file's order.
  Chunks chunks_;
};

/// Bytes of one file: within one encrypted chunk, or outside them all.
struct Part {
  const Input* file;
  const EncryptedChunk* chunk;
  ByteRange range;
  /// In the copy.
  size_t place;
};

std::vector<Part> parts_of(const Input& input, std::span<const Fetch::Extent> extents) {
  std::vector<Part> parts;
  for (const Fetch::Extent& extent : extents) {
    for (size_t place = extent.place; place < extent.end();) {
      const Input::Place from =
          input.locate(extent.offset + static_cast<int64_t>(place - extent.place));
      const ByteRange range{
          from.offset, std::min<int64_t>(from.offset + extent.end() - place, from.file->size())};
      const auto add = [&](ByteRange part, const EncryptedChunk* chunk) {
        parts.push_back({from.file, chunk, part, std::exchange(place, place + part.size())});
      };
      const auto* file = dynamic_cast<const DecryptedInput*>(from.file);
      file != nullptr ? file->for_each_part(range, add) : add(range, nullptr);
    }
  }
  return parts;
}

/// The places in the copy at which a slice may start.
std::vector<size_t> possible_cuts(const Part& part) {
  std::vector<size_t> cuts;
  if (part.chunk == nullptr) {
    for (size_t done = 0; done < part.range.size(); done += StagingSlice::kBestSize / 4)
      cuts.push_back(part.place + done);
    return cuts;
  }
  const auto& file = static_cast<const DecryptedInput&>(*part.file);
  for (const EncryptedPage* page : file.pages_of(*part.chunk, part.range))
    cuts.push_back(part.place + std::max<int64_t>(page->range.begin - part.range.begin, 0));
  return cuts;
}

}  // namespace

std::vector<uint8_t> read_module(const Input& input, ByteRange room, int64_t likely_size) {
  std::vector<uint8_t> bytes(std::min<size_t>(room.size(), likely_size));
  input.read(room.begin, bytes);
  const auto size = static_cast<size_t>(module_size(bytes));
  const size_t held = bytes.size();
  if (size > room.size() || size > INT32_MAX) return {};
  expect_heap_growth(2 * size);
  bytes.resize(size);
  if (size > held)
    input.read(room.begin + static_cast<int64_t>(held), std::span(bytes).subspan(held));
  return bytes;
}

std::unique_ptr<Input> decrypting(std::unique_ptr<Input> input, const Footer& footer) {
  if (footer.encryption == nullptr) return input;
  const auto chunk_of = [&](const ModuleId& id) -> const Chunk& {
    return footer.row_groups[id.group].chunks[id.column];
  };
  HostVector<ModuleId> chunks;
  for (ModuleId id; id.group < footer.row_groups.size(); ++id.group) {
    for (id.column = 0; id.column < footer.schema.columns.size(); ++id.column) {
      const Chunk& chunk = chunk_of(id);
      if (chunk.encrypted && !chunk.locked && !chunk.external && chunk.num_values != 0)
        chunks.push_back(id);
    }
  }
  if (chunks.empty()) return input;
  std::ranges::sort(chunks, {}, [&](const ModuleId& id) { return first_page(chunk_of(id)); });
  return std::make_unique<DecryptedInput>(std::move(input), footer, chunks);
}

PageHeader decrypted_header(const Input& input, int64_t offset, uint32_t number) {
  return dynamic_cast<const DecryptedInput&>(input).header_at(offset, number);
}

std::vector<StagingSlice> cut_between_pages(const Input& input,
                                            std::span<const Fetch::Extent> extents, uint8_t* copy,
                                            size_t size, Prefetcher& held) {
  const std::vector<Part> parts = parts_of(input, extents);
  if (input.is_remote()) {
    std::map<const Input*, std::vector<ByteRange>> ranges;
    for (const Part& part : parts) ranges[part.file].push_back(part.range);
    for (auto& [file, own] : ranges) held.hold(*file, std::move(own));
    held.load();
  }
  std::vector<std::vector<size_t>> cuts(parts.size());
  in_blocks(parts.size(), 1, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) cuts[i] = possible_cuts(parts[i]);
  });
  std::vector<StagingSlice> slices;
  size_t start = 0;
  for (const std::vector<size_t>& own : cuts) {
    for (const size_t cut : own) {
      if (cut - start < StagingSlice::kBestSize / 4 * 3) continue;
      slices.push_back({copy + start, cut - start});
      start = cut;
    }
  }
  slices.push_back({copy + start, size - start});
  return slices;
}

}  // namespace parquetry
