#include <flatbuffers/flatbuffers.h>

#include "format/base64.hpp"
#include "made_file.hpp"

namespace parquetry {
namespace {

using enum PhysicalType;
using enum Repetition;

std::string outline_of(const std::vector<Struct>& nodes) {
  return outline(plan_of(file_metadata(1, nodes)).schema.fields);
}

Field leaf_of(const Struct& node) { return plan_of(file_metadata(1, {node})).schema.fields.at(0); }

Struct of(PhysicalType type) { return column("a", kOptional, type); }

Struct logical(PhysicalType type, int id, const Struct& parameters = {}) {
  return of(type).add(10, Struct().add(id, parameters));
}

TEST(Schema, MapsConvertedTypes) {
  EXPECT_EQ(format_string(leaf_of(of(kByteArray).i32(6, 0)).type), "u");
  EXPECT_EQ(format_string(leaf_of(of(kByteArray).i32(6, 4)).type), "z");
  EXPECT_EQ(format_string(leaf_of(of(kInt32).i32(6, 7)).type), "ttm");
  EXPECT_EQ(format_string(leaf_of(of(kInt64).i32(6, 10)).type), "tsu:UTC");
  EXPECT_EQ(format_string(leaf_of(of(kInt64).i32(6, 14)).type), "L");
  EXPECT_EQ(format_string(leaf_of(of(kFixedLenByteArray).i32(2, 12).i32(6, 21)).type), "w:12");
  const Field small = leaf_of(of(kInt32).i32(6, 12));
  EXPECT_EQ(format_string(small.type), "S");
  EXPECT_EQ(small.leaf.width, 2);
  EXPECT_EQ(small.leaf.stored_width, 4);
  const Field decimal = leaf_of(of(kByteArray).i32(6, 5).i32(7, 2).i32(8, 39));
  EXPECT_EQ(format_string(decimal.type), "d:39,2,256");
  EXPECT_EQ(decimal.layout(), Layout::kFixed);
  EXPECT_EQ(decimal.leaf.conversion, Conversion::kBigEndian);
  EXPECT_EQ(decimal.leaf.width, 32);
}

TEST(Schema, UnknownTypesComeAsStorage) {
  EXPECT_EQ(format_string(leaf_of(logical(kByteArray, 2555)).type), "z");
  EXPECT_EQ(format_string(leaf_of(of(kInt32).i32(6, 99)).type), "i");
  const Struct unknown_unit = Struct().flag(1, true).add(2, Struct().add(4, Struct()));
  EXPECT_EQ(format_string(leaf_of(logical(kInt64, 8, unknown_unit)).type), "l");
}

TEST(Schema, ATypeThatDoesNotFitGivesWay) {
  const auto name = [](const Struct& node) { return type_name(leaf_of(node).type); };
  EXPECT_EQ(name(logical(kInt32, 1)), "int32");
  EXPECT_EQ(name(logical(kInt32, 14).i32(6, 6)), "date32");
  EXPECT_EQ(name(logical(kInt32, 14).i32(6, 0)), "int32");
  EXPECT_EQ(name(logical(kDouble, 3)), "float64");
  EXPECT_EQ(name(of(kInt32).i32(6, 18)), "int32");
  EXPECT_EQ(name(of(kFixedLenByteArray).i32(2, 12).i32(6, 10)), "fixed_size_binary[12]");
  EXPECT_EQ(leaf_of(logical(kFixedLenByteArray, 14).i32(2, 15)).metadata, KeyValues());
}

TEST(Schema, RefusesMalformedTypes) {
  EXPECT_ERROR(CorruptFileError, "length of 0", leaf_of(of(kFixedLenByteArray)));
  EXPECT_ERROR(CorruptFileError, "DECIMAL(2, 3)",
               leaf_of(logical(kInt32, 5, Struct().i32(1, 3).i32(2, 2))));
  EXPECT_ERROR(UnsupportedError, "DECIMAL(77, 0)",
               leaf_of(logical(kByteArray, 5, Struct().i32(1, 0).i32(2, 77))));
  EXPECT_ERROR(UnsupportedError, "UNKNOWN(8)", leaf_of(of(PhysicalType{8})));
  EXPECT_ERROR(UnsupportedError, "VECTOR", leaf_of(column("a", Repetition{3})));
  EXPECT_ERROR(CorruptFileError, "neither", leaf_of(column("a", Repetition{4})));
}

TEST(Schema, AFaultyTypeMattersOnlyIfItIsRead) {
  const Struct file = file_metadata(1, {group("s", 2), of(kFixedLenByteArray), column("b")});
  EXPECT_ERROR(CorruptFileError, "column 's.a'", plan_of(file));
  EXPECT_EQ(outline(plan_of(file, {.columns = {{"s.b"}}}).schema.fields), "s?:+s(b?:i@2)@1");
}

TEST(Schema, Int96FollowsItsWriterAndTheOption) {
  const auto read = [](const char* key, std::optional<TimeUnit> unit) {
    const Struct file = file_metadata(1, {of(kInt96)}).list(5, {Struct().text(1, key)});
    const Field field = plan_of(file, {.int96_unit = unit}).schema.fields.at(0);
    return std::tuple(format_string(field.type), field.leaf.conversion,
                      field.leaf.unit_nanoseconds);
  };
  const char* spark = "org.apache.spark.version";
  EXPECT_EQ(read("other", {}), std::tuple("tsn:", Conversion::kInt96, 1));
  EXPECT_EQ(read(spark, {}), std::tuple("tsu:", Conversion::kInt96Wrapping, 1000));
  EXPECT_EQ(read("org.apache.spark.sql.parquet.row.metadata", {}), read(spark, {}));
  EXPECT_EQ(read(spark, TimeUnit::kNanosecond), std::tuple("tsn:", Conversion::kInt96, 1));
  EXPECT_EQ(read("other", TimeUnit::kSecond), std::tuple("tss:", Conversion::kInt96, 1000000000));
}

TEST(Schema, ReadsEveryFormOfList) {
  const Struct x = column("x");
  EXPECT_EQ(outline_of({list_group("a"), group("list", 1, kRepeated), x}), "a?:+l(x?:i@3)@1");
  EXPECT_EQ(outline_of({list_group("a"), column("x", kRepeated)}), "a?:+l(x:i@2)@1");
  EXPECT_EQ(outline_of({column("a", kRepeated)}), "a:+l(a:i@1)@0");
  EXPECT_EQ(outline_of({group("a", 1, kRepeated), x}), "a:+l(a:+s(x?:i@2)@1)@0");
  EXPECT_EQ(outline_of({list_group("a"), group("array", 1, kRepeated), x}),
            "a?:+l(array:+s(x?:i@3)@2)@1");
  EXPECT_EQ(outline_of({list_group("a"), group("a_tuple", 1, kRepeated), x}),
            "a?:+l(a_tuple:+s(x?:i@3)@2)@1");
  EXPECT_EQ(outline_of({list_group("a"), group("e", 2, kRepeated), x, x}),
            "a?:+l(e:+s(x?:i@3 x?:i@3)@2)@1");
  EXPECT_EQ(outline_of({list_group("a"), list_group("b", kRepeated), column("x", kRepeated)}),
            "a?:+l(b:+l(x:i@3)@2)@1");
  EXPECT_ERROR(CorruptFileError, "must have one child", outline_of({list_group("a"), x}));
}

TEST(Schema, ReadsEveryFormOfMap) {
  const Struct key = column("k", kRequired);
  const Struct value = column("v");
  const std::string expected = "m?:+m(m:+s(k:i@2 v?:i@3)@2)@1";
  EXPECT_EQ(outline_of({map_group("m"), group("key_value", 2, kRepeated), key, value}), expected);
  EXPECT_EQ(outline_of({group("m", 1).i32(6, 2), group("map", 2, kRepeated).i32(6, 2), key, value}),
            expected);
  EXPECT_EQ(outline_of({map_group("m"), group("map", 2, kRepeated), column("k"), value}),
            "m?:+m(m:+s(k:i@3 v?:i@3)@2)@1");
  EXPECT_EQ(outline_of({map_group("m"), group("map", 1, kRepeated), key}), "m?:+l(k:i@2)@1");
  EXPECT_ERROR(CorruptFileError, "a key and a value",
               outline_of({map_group("m"), group("map", 3, kRepeated), key, value, value}));
}

TEST(Schema, LeavesOutGroupsWithoutColumns) {
  const Struct file =
      file_metadata(2, {group("none", 0), group("s", 2), group("e", 0), column("x")});
  EXPECT_EQ(outline(plan_of(file).schema.fields), "s?:+s(x?:i@2)@1");
}

DescribedPlan nested(int depth, const std::vector<Struct>& level) {
  std::vector<Struct> nodes;
  for (int i = 0; i < depth; ++i) nodes.insert(nodes.end(), level.begin(), level.end());
  nodes.push_back(column("x"));
  return plan_of(file_metadata(1, nodes));
}

TEST(Schema, LimitsNesting) {
  const auto deepest = nested(127, {list_group("l"), group("list", 1, kRepeated)});
  EXPECT_NE(outline(deepest.schema.fields).find("(x?:i@255)"), std::string::npos);
  EXPECT_ERROR(LimitError, "too deep", nested(128, {group("l", 1, kRepeated)}));
  EXPECT_ERROR(LimitError, "too deep", nested(255, {group("s", 1)}));
  EXPECT_ERROR(LimitError, "512 groups", nested(200'000, {group("s", 1, kRequired)}));
}

std::string encode_base64(std::string_view bytes) {
  std::string text;
  for (size_t bit = 0; bit < bytes.size() * 8; bit += 6) {
    const auto byte = [&](size_t i) { return i < bytes.size() ? uint8_t(bytes[i]) : 0; };
    const int digit = (byte(bit / 8) << 8 | byte(bit / 8 + 1)) >> (10 - bit % 8) & 63;
    text += "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"[digit];
  }
  return text;
}

std::optional<std::string> decode(std::string_view text) {
  std::vector<uint8_t> room(base64_room(text));
  const auto size = decode_base64(text, room.data());
  if (!size) return std::nullopt;
  return std::string(reinterpret_cast<const char*>(room.data()), *size);
}

TEST(Base64, DecodesEveryLength) {
  EXPECT_EQ(decode("UEFSMQ=="), "PAR1");
  EXPECT_EQ(decode("UEF SMQ"), std::nullopt);
  EXPECT_EQ(decode("UEFSM"), std::nullopt);
  for (const size_t size : {0, 1, 2, 3, 4, 5, 256, 1'000'001}) {
    std::string bytes(size, 0);
    for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(i * 7 + i / 256);
    EXPECT_EQ(decode(encode_base64(bytes)), bytes);
  }
}

/// An Arrow schema message of `fields` timestamp[ms, Europe/Oslo] fields that share one table, with
/// the metadata {"note": note}.
std::string written_schema(size_t fields, const std::string& note) {
  using flatbuffers::FieldIndexToOffset;
  using Table = flatbuffers::Offset<void>;
  flatbuffers::FlatBufferBuilder out;
  const auto table = [&](int kind_slot, uint8_t kind,
                         const std::vector<std::pair<int, Table>>& offsets) {
    const auto start = out.StartTable();
    out.AddElement<int16_t>(FieldIndexToOffset(kind_slot), kind, 0);
    for (const auto& [slot, offset] : offsets) out.AddOffset(FieldIndexToOffset(slot), offset);
    return Table(out.EndTable(start));
  };
  const auto text = [&](const std::string& value) { return out.CreateString(value).Union(); };
  const auto repeat = [&](size_t count, Table item) {
    return out.CreateVector(std::vector<Table>(count, item)).Union();
  };
  const Table pair = table(0, 0, {{0, text("note")}, {1, text(note)}});
  const Table type = table(0, 1, {{1, text("Europe/Oslo")}});
  const Table field = table(2, 10, {{3, type}, {6, repeat(1, pair)}});
  out.FinishSizePrefixed(table(1, 1, {{2, table(0, 0, {{1, repeat(fields, field)}})}}));
  return {reinterpret_cast<const char*>(out.GetBufferPointer()), out.GetSize()};
}

Schema restore(const std::string& message, int columns = 1) {
  const Struct pair = Struct().text(1, "ARROW:schema").text(2, encode_base64(message));
  const std::vector<Struct> nodes(columns, of(kInt64).i32(6, 9).i32(9, 4));
  return plan_of(file_metadata(columns, nodes).list(5, {pair})).schema;
}

TEST(WrittenSchema, RestoresZonesAndMetadata) {
  for (const char* prefix : {"", "\xff\xff\xff\xff"}) {
    const Schema schema = restore(prefix + written_schema(1, "text"));
    EXPECT_EQ(format_string(schema.fields.at(0).type), "tsm:Europe/Oslo");
    EXPECT_EQ(schema.fields.at(0).metadata,
              (KeyValues{{"PARQUET:field_id", "4"}, {"note", "text"}}));
    EXPECT_TRUE(schema.metadata.empty());
  }
}

TEST(WrittenSchema, IsIgnoredIfItHasOtherFields) {
  EXPECT_EQ(format_string(restore(written_schema(2, "")).fields.at(0).type), "tsm:UTC");
}

TEST(WrittenSchema, AZoneMustBeUtf8) {
  std::string message = written_schema(1, "text");
  message[message.find("Oslo")] = '\xd8';
  EXPECT_ERROR(CorruptFileError, "ARROW:schema", restore(message));
}

TEST(WrittenSchema, DamageGivesAnErrorOrASoundType) {
  const std::string message = written_schema(1, "text");
  for (size_t at = 0; at < message.size(); ++at) {
    EXPECT_ERROR(CorruptFileError, "ARROW:schema", restore(message.substr(0, at)));
    for (const int value : {0, 1, 2, 4, 8, 12, 16, 64, 127, 128, 252, 255}) {
      std::string changed = message;
      changed[at] = static_cast<char>(value);
      try {
        EXPECT_TRUE(format_string(restore(changed).fields.at(0).type).starts_with("tsm:"));
      } catch (const CorruptFileError& error) {
        EXPECT_STREQ(error.what(), "<bytes>: the footer's ARROW:schema is malformed");
      }
    }
  }
}

TEST(WrittenSchema, SharedTextCannotFillTheMemory) {
  EXPECT_ERROR(LimitError, "expands",
               restore(written_schema(100'000, std::string(1 << 20, 'x')), 100'000));
}

}  // namespace
}  // namespace parquetry
