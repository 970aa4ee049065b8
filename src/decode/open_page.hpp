// Finds a page's streams in its body, and chooses its decoder.
#pragma once

#include "decode/batch.hpp"
#include "decode/index/stream_chains.hpp"

namespace parquetry {

/// Takes streams off the front of a page's body.
struct PageBytes {
  const uint8_t* data;
  uint32_t size;

  PQ_INLINE bool take(uint64_t count, PageBytes& front) {
    if (count > size) return false;
    front = {data, static_cast<uint32_t>(count)};
    data += count;
    size -= front.size;
    return true;
  }

  PQ_INLINE bool take_with_length(PageBytes& front) {
    return take(4, front) && take(load_u32(front.data), front);
  }
};

PQ_INLINE PageStream open_runs(PageBytes bytes, uint32_t width, uint32_t wanted) {
  PageStream stream{bytes.data, nullptr, bytes.size, wanted};
  stream.kind = StreamKind::kRuns;
  stream.bit_width = static_cast<uint8_t>(width);
  return stream;
}

PQ_INLINE PageStream open_bits(PageBytes bytes, StreamKind kind, uint32_t width, uint32_t wanted) {
  PageStream stream = open_runs(bytes, width, wanted);
  stream.kind = kind;
  stream.available =
      static_cast<uint32_t>(min_of<uint64_t>(wanted, uint64_t{bytes.size} * 8 / width));
  return stream;
}

/// A V1 page's levels, which lie at the front of its body.
PQ_INLINE Fault open_v1_levels(PageBytes& body, Encoding encoding, uint32_t highest,
                               uint32_t num_values, PageStream& stream) {
  if (highest == 0) return Fault::kNone;
  const uint32_t width = bit_width(highest);
  PageBytes bytes{};
  if (encoding == Encoding::kRle) {
    if (!body.take_with_length(bytes)) return Fault::kLevelSize;
    stream = open_runs(bytes, width, num_values);
  } else if (encoding == Encoding::kBitPacked) {
    if (!body.take(divide_up(uint64_t{num_values} * width, uint64_t{8}), bytes))
      return Fault::kLevelSize;
    stream = open_bits(bytes, StreamKind::kReversedBits, width, num_values);
  } else {
    return Fault::kLevelEncoding;
  }
  return Fault::kNone;
}

/// Whether the levels are one run of `level`.
PQ_INLINE bool all_at_level(PageStream& stream, uint32_t level) {
  if (stream.kind != StreamKind::kRuns) return false;
  const Hop<uint32_t> run = RunFormat(stream, nullptr).hop(0);
  return run.weight == stream.wanted && (run.header & 1) == 0 &&
         load(stream.bytes + run.next - 1) == level;
}

PQ_INLINE bool uses_dictionary(Encoding encoding) {
  return encoding == Encoding::kPlainDictionary || encoding == Encoding::kRleDictionary;
}

PQ_INLINE Fault choose_decoder(Encoding encoding, const Leaf& leaf, Decoder& decoder) {
  const PhysicalType type = leaf.type.physical;
  const bool boolean = type == PhysicalType::kBoolean;
  const bool strings = type == PhysicalType::kByteArray;
  bool allowed = true;
  switch (encoding) {
    case Encoding::kPlain:
      decoder = boolean ? Decoder::kBooleans : strings ? Decoder::kPlainStrings : Decoder::kPlain;
      break;
    case Encoding::kPlainDictionary:
    case Encoding::kRleDictionary:
      decoder = boolean                          ? Decoder::kBooleans
                : leaf.keeps_dictionary          ? Decoder::kDictionaryIndices
                : leaf.layout == Layout::kString ? Decoder::kDictionaryStrings
                                                 : Decoder::kDictionary;
      break;
    case Encoding::kRle:
      decoder = Decoder::kBooleans;
      allowed = boolean;
      break;
    case Encoding::kByteStreamSplit:
      decoder = Decoder::kSplit;
      allowed = !boolean && !strings && type != PhysicalType::kInt96;
      break;
    case Encoding::kAlp:
      decoder = type == PhysicalType::kFloat ? Decoder::kAlpFloats : Decoder::kAlpDoubles;
      allowed = type == PhysicalType::kFloat || type == PhysicalType::kDouble;
      break;
    case Encoding::kDeltaBinaryPacked:
      decoder = Decoder::kDeltaIntegers;
      allowed = type == PhysicalType::kInt32 || type == PhysicalType::kInt64;
      break;
    case Encoding::kDeltaLengthByteArray:
      decoder = Decoder::kDeltaLengths;
      allowed = strings;
      break;
    case Encoding::kDeltaByteArray:
      decoder = Decoder::kDeltaPrefixes;
      allowed = strings || type == PhysicalType::kFixedLenByteArray;
      break;
    case Encoding::kBitPacked:
      return Fault::kEncodingForType;
    default:
      return Fault::kUnknownEncoding;
  }
  if (leaf.layout == Layout::kString && !strings && decoder != Decoder::kDeltaPrefixes &&
      decoder != Decoder::kDictionaryIndices) {
    decoder = Decoder::kFixedStrings;
  }
  if (leaf.layout == Layout::kNull) decoder = Decoder::kNone;
  return allowed ? Fault::kNone : Fault::kEncodingForType;
}

PQ_INLINE bool is_delta(Decoder decoder) {
  return decoder >= Decoder::kDeltaIntegers && decoder <= Decoder::kDeltaPrefixes;
}

/// What is wrong with a value stream counts only if a value is asked of it, so it stays in the
/// stream until then.
PQ_INLINE PageStream open_values(PageBytes body, Encoding encoding, Decoder decoder,
                                 uint32_t num_values) {
  PageStream stream{body.data};
  PageBytes front{};
  if (decoder == Decoder::kNone) return stream;
  if (is_delta(decoder)) return open_deltas(body.data, body.size);
  if (uses_dictionary(encoding) && body.take(1, front)) {
    const uint32_t width = load(front.data);
    if (width <= 32) return open_runs(body, width, num_values);
    stream.fault = Fault::kIndexWidth;
  } else if (encoding == Encoding::kRle && body.take_with_length(front)) {
    return open_runs(front, 1, num_values);
  } else if (encoding == Encoding::kPlain && decoder == Decoder::kBooleans) {
    return open_bits(body, StreamKind::kBits, 1, num_values);
  } else if (decoder == Decoder::kPlainStrings) {
    stream = {body.data, nullptr, body.size, num_values};
    stream.kind = StreamKind::kStrings;
  }
  return stream;
}

struct OpenedPage {
  Page page;
  PageStream values;
  PageStream definition;
  PageStream repetition;

  PQ_INLINE Fault open(const StoredPage& stored, uint32_t index, const BatchChunk& chunk,
                       const Leaf& leaf, const uint8_t* decompressed) {
    const PageHeader& header = stored.header;
    PageBytes body{chunk.bytes + stored.position, header.compressed_size};
    PageBytes repetition_bytes{};
    PageBytes definition_bytes{};
    body.take(header.repetition_size, repetition_bytes);
    body.take(header.definition_size, definition_bytes);
    if (decompressed != nullptr) {
      body = {decompressed, header.uncompressed_size - (header.compressed_size - body.size)};
    } else if (chunk.compressed && header.compressed) {
      body.size = 0;
    }

    Encoding encoding = header.encoding;
    Fault fault = Fault::kNone;
    if (header.type == PageType::kDictionary) {
      if (chunk.dictionary != index) return Fault::kSecondDictionary;
      if (encoding == Encoding::kPlainDictionary) encoding = Encoding::kPlain;
      if (encoding != Encoding::kPlain) return Fault::kUnknownEncoding;
      page.kind = PageKind::kDictionary;
    } else if (header.type == PageType::kDataV2) {
      if (leaf.max_repetition != 0) {
        repetition = open_runs(repetition_bytes, bit_width(leaf.max_repetition), header.num_values);
      }
      if (leaf.max_definition != 0) {
        definition = open_runs(definition_bytes, bit_width(leaf.max_definition), header.num_values);
      }
    } else {
      fault = open_v1_levels(body, header.repetition_encoding, leaf.max_repetition,
                             header.num_values, repetition);
      if (fault != Fault::kNone) return fault;
      fault = open_v1_levels(body, header.definition_encoding, leaf.max_definition,
                             header.num_values, definition);
      if (fault != Fault::kNone) return fault;
    }
    fault = choose_decoder(encoding, leaf, page.decoder);
    if (fault != Fault::kNone) return fault;
    if (page.kind == PageKind::kDictionary &&
        !holds_entries(body.size, header.num_values, leaf.type)) {
      return Fault::kShortValues;
    }

    if (all_at_level(definition, leaf.max_definition)) definition = {};
    if (header.num_values != 0)
      values = open_values(body, encoding, page.decoder, header.num_values);
    page.values = body.data;
    page.values_size = body.size;
    page.num_values = header.num_values;
    page.first_row = chunk.first_row;
    if (chunk.flat || chunk.in_pieces) page.first_row += static_cast<int64_t>(stored.first_value);
    page.joins_unseen_page = stored.joins_unseen_page;
    page.from_dictionary = uses_dictionary(encoding);
    page.in_byte_streams = encoding == Encoding::kByteStreamSplit;
    page.dictionary = page.from_dictionary ? chunk.dictionary : BatchChunk::kNoDictionary;
    page.repetition_planes = repetition.bit_width;
    page.definition_planes = definition.bit_width;
    page.max_definition = page.kind == PageKind::kDictionary ? 0 : leaf.max_definition;
    return Fault::kNone;
  }

 private:
  /// Checked before anything is allocated for a dictionary's entries.
  static PQ_INLINE bool holds_entries(uint32_t size, uint32_t num_values, const LeafType& type) {
    const uint64_t least_bits = type.physical == PhysicalType::kBoolean ? 1
                                : type.physical == PhysicalType::kByteArray
                                    ? kLengthPrefixSize * 8
                                    : type.stored_width * 8ULL;
    return least_bits == 0 || num_values <= uint64_t{size} * 8 / least_bits;
  }
};

}  // namespace parquetry
