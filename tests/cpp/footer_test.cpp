#include <random>

#include "base/text.hpp"
#include "format/chunk_range.hpp"
#include "io/read_footer.hpp"
#include "made_file.hpp"

namespace parquetry {
namespace {

Footer read_bytes(std::string bytes) { return read_footer(BytesInput(std::move(bytes))); }

Struct small_file() {
  const Struct metadata = chunk_metadata()
                              .add(12, Struct().text(5, "max").flag(7, true))
                              .list(13, {Struct().i32(1, 2).i32(2, 0).i32(3, 1),
                                         Struct().i32(1, 0).i32(2, 8).i32(3, 6)});
  return file_metadata(2, {column("a"), group("s", 1), column("b", Repetition::kRepeated)},
                       {row_group(10, {chunk(metadata), chunk(metadata)})})
      .list(5, {Struct().text(1, "key").text(2, "value"), Struct().text(1, "alone")})
      .text(6, "a writer");
}

TEST(Footer, ReadsItsParts) {
  const Footer footer = footer_of(small_file());
  EXPECT_EQ(footer.offset, kDataEnd);
  EXPECT_EQ(footer.created_by, "a writer");
  EXPECT_EQ(footer.value_of("key"), "value");
  EXPECT_EQ(footer.value_of("alone"), "");
  EXPECT_EQ(footer.value_of("other"), std::nullopt);
  ASSERT_EQ(footer.schema.columns, (std::vector<uint32_t>{1, 3}));
  EXPECT_EQ(footer.schema.path(3), "s.b");
  EXPECT_EQ(footer.schema.nodes[3].definition_level, 2);
  EXPECT_EQ(footer.schema.nodes[3].repetition_level, 1);
  EXPECT_EQ(footer.row_groups.at(0).chunks.at(1).pages, 7);
}

TEST(Footer, ReadsSizesAroundTheFirstRead) {
  for (size_t size = 65'300; size < 65'600; ++size) {
    const std::string text(size, 'w');
    ASSERT_EQ(footer_of(small_file().text(6, text)).created_by, text);
  }
}

TEST(Footer, RefusesWhatIsNoParquetFile) {
  const std::string file = file_around(small_file().bytes());
  EXPECT_ERROR(CorruptFileError, "only 0 bytes", read_bytes(""));
  EXPECT_ERROR(CorruptFileError, "not a Parquet file", read_bytes("id,name\n1,apple\n"));
  EXPECT_ERROR(CorruptFileError, "cut short", read_bytes(file.substr(0, file.size() - 1)));
  EXPECT_ERROR(CorruptFileError, "doesn't fit", read_bytes(file.substr(kDataEnd - 3)));
  EXPECT_ERROR(CorruptFileError, "doesn't fit", read_bytes("PAR1\xff\xff\xff\xffPAR1"));
  EXPECT_ERROR(CorruptFileError, "malformed", read_bytes(file_around("")));
}

TEST(Footer, RefusesWhatIsEncryptedWithoutKeys) {
  std::string file = file_around(small_file().bytes());
  file.back() = 'E';
  EXPECT_ERROR(UnsupportedError, "encrypted", read_bytes(file));
  const Struct hidden = Struct().i64(2, 0).add(8, Struct().add(1, Struct()));
  const Footer footer = footer_of(
      file_metadata(1, {column("a")}, {row_group(1, {hidden})}).add(8, Struct().add(1, Struct())));
  EXPECT_ERROR(UnsupportedError, "encrypted", readable_chunk(footer, 0, 0));
}

TEST(Footer, RefusesEveryTruncation) {
  const std::string bytes = small_file().bytes();
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(read_bytes(file_around(bytes.substr(0, size))), CorruptFileError) << size;
  }
}

TEST(Footer, RefusesCountsThatLie) {
  const Struct one = chunk(chunk_metadata());
  const auto with_groups = [](const std::vector<Struct>& groups) {
    return footer_of(file_metadata(1, {column("a")}, groups));
  };
  EXPECT_ERROR(CorruptFileError, "fewer elements", footer_of(file_metadata(2, {column("a")})));
  EXPECT_ERROR(CorruptFileError, "fewer elements", footer_of(file_metadata(-1, {column("a")})));
  EXPECT_ERROR(CorruptFileError, "more elements", footer_of(file_metadata(0, {column("a")})));
  EXPECT_ERROR(CorruptFileError, "in the schema",
               footer_of(Struct().raw(2, Wire::kList, list_head(Wire::kStruct, INT32_MAX))));
  EXPECT_ERROR(CorruptFileError, "no schema", footer_of(Struct().list(4, {})));
  EXPECT_ERROR(CorruptFileError, "row group 0 has 2 columns",
               with_groups({row_group(1, {one, one})}));
  EXPECT_ERROR(CorruptFileError, "claims -1 rows", with_groups({row_group(-1, {one})}));
  EXPECT_ERROR(CorruptFileError, "row group 1 claims",
               with_groups({row_group(INT64_MAX, {one}), row_group(1, {one})}));
  EXPECT_ERROR(CorruptFileError, "in row group 1",
               with_groups({row_group(1, {one}), row_group(1, {chunk(Struct().i32(1, 1))})}));
}

TEST(Footer, AnyChangedByteGivesAPlanOrAnError) {
  const std::string bytes = small_file().bytes();
  int refused = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    for (int value = 0; value < 256; ++value) {
      std::string changed = bytes;
      changed[at] = static_cast<char>(value);
      try {
        for (const ChunkRange& range : plan_of(changed).chunks) {
          ASSERT_TRUE(range.offset >= 4 && range.size > 0 && range.offset + range.size <= kDataEnd);
        }
      } catch (const ParquetError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 0);
}

/// Chunks of uneven sizes, numbered by their entries. Their statistics hold what looks like further
/// chunks and row groups, to mislead the guesses of a parallel parse.
Struct long_file(int columns, int groups, int broken_group = -1) {
  std::mt19937 random(columns);
  const Struct decoy = chunk(chunk_metadata(-1));
  const std::string decoys = '\0' + decoy.bytes() + row_group(1, {decoy}).bytes();
  std::vector<Struct> row_groups;
  for (int g = 0; g < groups; ++g) {
    std::vector<Struct> chunks;
    for (int c = 0; c < columns; ++c) {
      const std::string bound = random() % 3 == 0 ? decoys : std::string(random() % 90, '\0');
      chunks.push_back(chunk(chunk_metadata(g * columns + c).add(12, Struct().text(5, bound))));
    }
    if (g == broken_group) chunks[columns / 2] = chunk(Struct());
    row_groups.push_back(row_group(g, chunks));
  }
  return file_metadata(columns, std::vector<Struct>(columns, column("a")), row_groups)
      .text(6, decoys + decoys);
}

TEST(Footer, LongListsAreReadExactly) {
  for (const auto& [columns, groups] : {std::pair{1, 20'000}, {16, 900}, {9000, 2}, {1000, 40}}) {
    const Footer footer = footer_of(long_file(columns, groups));
    ASSERT_EQ(footer.row_groups.size(), groups);
    int64_t next = 0;
    for (const RowGroup& row_group : footer.row_groups) {
      for (const Chunk& read : row_group.chunks) ASSERT_EQ(read.num_values, next++);
    }
    EXPECT_EQ(next, columns * groups);
  }
}

TEST(Footer, AFaultInALongListIsFound) {
  EXPECT_ERROR(CorruptFileError, "in row group 777", footer_of(long_file(16, 900, 777)));
  EXPECT_ERROR(CorruptFileError, "in row group 1", footer_of(long_file(9000, 2, 1)));
}

TEST(Footer, FalseStartsOfLongListsAreRefused) {
  std::string groups = list_head(Wire::kStruct, 16);
  const std::string start = '\x19' + list_head(Wire::kStruct, 10'000) + '\0';
  while (groups.size() < 2 << 20) groups += start;
  EXPECT_ERROR(CorruptFileError, "in row group 0", footer_of(Struct().raw(4, Wire::kList, groups)));
}

TEST(Printable, KeepsTextAndEscapesTheRest) {
  EXPECT_EQ(printable("a é € 😀"), "a é € 😀");
  EXPECT_EQ(printable(std::string("\x1b[2J\n\0\x7f", 7)), R"(\x1b[2J\n\x00\x7f)");
  EXPECT_EQ(printable("\xc2\x9b \xe2\x80\xa8"), R"(\u009b \u2028)");
  EXPECT_EQ(printable("\xff \xc0\x80 \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82"),
            R"(\xff \xc0\x80 \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82)");
}

}  // namespace
}  // namespace parquetry
