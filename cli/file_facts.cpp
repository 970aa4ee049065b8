#include "file_facts.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "api/statistics.hpp"
#include "arrow_type_text.hpp"
#include "scalar_text.hpp"

namespace parquetry::cli {
namespace {

Fact if_known(bool known, Fact fact) { return known ? std::move(fact) : Fact(); }
Fact if_any(const std::string& text) { return if_known(!text.empty(), text); }
Fact number(size_t value) { return static_cast<int64_t>(value); }

template <class Enum>
std::vector<std::string> names_of(const std::bitset<256>& members) {
  std::vector<std::string> names;
  for (size_t i = 0, count = members.count(); names.size() < count; ++i) {
    if (members[i]) names.push_back(name_of(static_cast<Enum>(i)));
  }
  return names;
}

/// A damaged footer's numbers may be anything.
void add_claim(int64_t& sum, int64_t claim) {
  if (__builtin_add_overflow(sum, claim, &sum)) sum = claim < 0 ? INT64_MIN : INT64_MAX;
}

/// Of some chunks.
struct Totals {
  std::bitset<256> codecs;
  int64_t values = 0;
  int64_t compressed = 0;
  int64_t uncompressed = 0;
  PageCounts pages;

  Totals(const Survey& survey, size_t first, size_t count, size_t step) {
    for (size_t index = first; count-- != 0; index += step) {
      const Chunk& chunk = survey.stored(index);
      const PageCounts& counts = survey.chunks[index].counts;
      if (!chunk.locked || chunk.num_values != 0) codecs.set(static_cast<size_t>(chunk.codec));
      add_claim(values, chunk.num_values);
      add_claim(compressed, chunk.compressed_size);
      add_claim(uncompressed, chunk.uncompressed_size);
      pages.data += counts.data;
      pages.dictionary += counts.dictionary;
      pages.encodings |= counts.encodings;
    }
  }
};

/// A section whose rows each go on with some chunks' totals.
Section with_totals(const Survey& survey, Section section,
                    const std::function<Totals(size_t)>& totals_of) {
  section.keys.insert(section.keys.end(), {"values", "compressed", "uncompressed", "data_pages",
                                           "dictionary_pages", "codecs", "encodings"});
  section.row = [&survey, totals_of, start = section.row](size_t row) {
    const Totals totals = totals_of(row);
    Facts facts = start(row);
    facts.insert(facts.end(),
                 {totals.values, Size{totals.compressed}, Size{totals.uncompressed},
                  if_known(survey.walked, totals.pages.data),
                  if_known(survey.walked, totals.pages.dictionary), names_of<Codec>(totals.codecs),
                  names_of<Encoding>(totals.pages.encodings)});
    return facts;
  };
  return section;
}

/// A bound of a column, as `cat` prints its values.
struct BoundFact {
  const SchemaNode& column;

  template <class T>
  static std::string text_of(const DataType& type, T value) {
    std::string text;
    fixed_width_text(type, false).append(text, reinterpret_cast<const uint8_t*>(&value));
    return text;
  }

  Fact operator()(std::monostate /*unknown*/) const { return {}; }
  Fact operator()(bool flag) const { return Number{flag ? "true" : "false"}; }
  Fact operator()(int64_t value) const { return Number{std::to_string(value)}; }
  Fact operator()(const Decimal& value) const { return Number{value.text}; }
  Fact operator()(double value) const {
    const std::string text = column.physical == PhysicalType::kDouble
                                 ? text_of({TypeId::kFloat64}, value)
                                 : text_of({TypeId::kFloat32}, static_cast<float>(value));
    return std::isfinite(value) ? Fact(Number{text}) : Fact(text);
  }
  Fact operator()(const std::string& bytes) const {
    const Logical kind = column.annotation.kind;
    if (kind == Logical::kString || kind == Logical::kJson) return bytes;
    const DataType type{.id = TypeId::kFixedBinary,
                        .byte_width = static_cast<uint32_t>(bytes.size())};
    std::string text;
    fixed_width_text(type, kind == Logical::kUuid)
        .append(text, reinterpret_cast<const uint8_t*>(bytes.data()));
    return text;
  }
  Fact operator()(Date date) const {
    return text_of({TypeId::kDate32}, static_cast<int32_t>(date.days));
  }
  Fact operator()(TimeOfDay time) const {
    const DataType type{.id = TypeId::kTime, .unit = time.unit};
    return type.width() == sizeof(int32_t) ? text_of(type, static_cast<int32_t>(time.count))
                                           : text_of(type, time.count);
  }
  Fact operator()(Timestamp time) const {
    return text_of({.id = TypeId::kTimestamp, .unit = time.unit, .zone = time.utc ? "UTC" : ""},
                   time.count);
  }
  Fact operator()(Duration span) const {
    return text_of({.id = TypeId::kDuration, .unit = span.unit}, span.count);
  }
};

/// A section whose rows go through the survey's columns again and again. Each row goes on with the
/// statistics of its column in the next `groups` row groups.
Section with_statistics(const Survey& survey, Section section, size_t groups) {
  auto statistics = std::make_shared<FooterStatistics>(survey.footer);
  for (const auto& [node, field] : survey.fields) {
    if (field) statistics->add(*field);
  }
  section.keys.insert(section.keys.end(), {"nulls", "min", "max"});
  section.row = [&survey, statistics, groups, start = section.row](size_t row) {
    const uint32_t column = survey.columns[row % survey.columns.size()];
    const auto chosen = std::span(survey.groups).subspan(row / survey.columns.size(), groups);
    const auto [min, max, nulls] = statistics->of(chosen, column).value_or(ChunkStatistics());
    const BoundFact bound{survey.footer.schema.nodes[survey.footer.schema.columns[column]]};
    Facts facts = start(row);
    facts.insert(facts.end(), {if_known(nulls.has_value(), nulls.value_or(0)),
                               std::visit(bound, min), std::visit(bound, max)});
    return facts;
  };
  return section;
}

std::string column_path(const Survey& survey, size_t chunk) {
  const SchemaTree& tree = survey.footer.schema;
  return tree.path(tree.columns[survey.columns[chunk % survey.columns.size()]]);
}

int64_t group_of(const Survey& survey, size_t chunk) {
  return survey.groups[chunk / survey.columns.size()];
}

std::string stored_type(const SchemaNode& node) {
  if (!node.physical) return "group";
  std::string name = name_of(*node.physical);
  if (node.physical != PhysicalType::kFixedLenByteArray) return name;
  return name + '(' + std::to_string(node.type_length) + ')';
}

std::string repetition_name(Repetition repetition) {
  constexpr const char* kNames[] = {"required", "optional", "repeated", "unknown"};
  return kNames[std::min(static_cast<int>(repetition), 3)];
}

void note_leaves(const Field& field, const SchemaTree& tree, std::vector<const Field*>& by_node) {
  if (field.children.empty()) by_node[tree.columns[field.column]] = &field;
  for (const Field& child : field.children) note_leaves(child, tree, by_node);
}

/// Top-level fields and leaves have an Arrow type. The groups between them are parts of the first.
Section schema_section(const Survey& survey) {
  const SchemaTree& tree = survey.footer.schema;
  std::vector<const Field*> fields(tree.nodes.size());
  for (const auto& [node, field] : survey.fields) {
    if (!field) continue;
    note_leaves(*field, tree, fields);
    fields[node] = &*field;
  }
  std::vector<uint32_t> nodes;
  for (uint32_t node = 1; node < tree.nodes.size(); ++node) {
    if (survey.ranks.empty() || survey.ranks[node] != kUnwanted) nodes.push_back(node);
  }
  return {"schema",
          {"field", "repetition", "physical_type", "logical_type", "id", "arrow_type"},
          nodes.size(),
          [&tree, fields, nodes](size_t row) -> Facts {
            const SchemaNode& node = tree.nodes[nodes[row]];
            const Field* field = fields[nodes[row]];
            return {tree.path(nodes[row]),
                    repetition_name(node.repetition),
                    stored_type(node),
                    if_any(name_of(node.annotation)),
                    if_known(node.field_id >= 0, int64_t{node.field_id}),
                    field != nullptr ? arrow_type_text(*field) : Fact()};
          }};
}

Section columns_section(const Survey& survey) {
  const size_t columns = survey.columns.size();
  return with_totals(
      survey,
      {"columns", {"column"}, columns, [&](size_t row) { return Facts{column_path(survey, row)}; }},
      [&survey, columns](size_t row) {
        return Totals(survey, row, survey.groups.size(), columns);
      });
}

Section groups_section(const Survey& survey) {
  const size_t columns = survey.columns.size();
  const auto start = [&](size_t row) {
    return Facts{survey.groups[row], survey.footer.row_groups[survey.groups[row]].rows};
  };
  return with_totals(
      survey, {"row_groups", {"row_group", "rows"}, survey.groups.size(), start},
      [&survey, columns](size_t row) { return Totals(survey, row * columns, columns, 1); });
}

Section chunks_section(const Survey& survey) {
  const auto start = [&](size_t row) {
    return Facts{group_of(survey, row), column_path(survey, row)};
  };
  return with_totals(survey, {"chunks", {"row_group", "column"}, survey.chunks.size(), start},
                     [&](size_t row) { return Totals(survey, row, 1, 1); });
}

Facts page_facts(const Survey& survey, size_t chunk, size_t page) {
  constexpr const char* kTypes[] = {"DATA", "INDEX", "DICTIONARY", "DATA_V2", "UNKNOWN"};
  const auto& [offset, page_number, header] = survey.chunks[chunk].pages[page];
  const bool has_values = page_details_id(header.type) != ~0U;
  return {group_of(survey, chunk),
          column_path(survey, chunk),
          number(page),
          std::string(kTypes[std::min(static_cast<int>(header.type), 4)]),
          if_known(has_values, name_of(header.encoding)),
          if_known(has_values, number(header.num_values)),
          offset,
          number(header.header_size),
          number(header.compressed_size),
          number(header.uncompressed_size),
          header.has_checksum};
}

Section pages_section(const Survey& survey) {
  std::vector<size_t> starts = {0};
  for (const SurveyedChunk& chunk : survey.chunks)
    starts.push_back(starts.back() + chunk.pages.size());
  return {"pages",
          {"row_group", "column", "page", "type", "encoding", "values", "offset", "header",
           "compressed", "uncompressed", "checksum"},
          starts.back(),
          [&survey, starts](size_t row) {
            const auto start = std::ranges::upper_bound(starts, row) - 1;
            return page_facts(survey, start - starts.begin(), row - *start);
          }};
}

Section metadata_section(const Footer& footer) {
  return {"metadata", {"key", "value"}, footer.key_values.size(), [&](size_t row) {
            const auto& [key, value] = footer.key_values[row];
            return Facts{std::string(key), std::string(value)};
          }};
}

}  // namespace

Document facts_of(const std::string& path, const Survey& survey,
                  const std::set<std::string>& lists) {
  const Footer& footer = survey.footer;
  int64_t rows = 0;
  for (const RowGroup& group : footer.row_groups) add_claim(rows, group.rows);
  Document document{
      {{"file", path},
       {"size", if_known(survey.size.has_value(), Size{survey.size.value_or(0)})},
       {"num_rows", if_known(survey.footer_is_sound, rows)},
       {"num_row_groups", if_known(survey.footer_is_sound, number(footer.row_groups.size()))},
       {"num_columns",
        if_known(!footer.schema.nodes.empty(), number(footer.schema.columns.size()))},
       {"created_by", if_any(std::string(footer.created_by))}},
      {schema_section(survey),
       with_statistics(survey, columns_section(survey), survey.groups.size()),
       metadata_section(footer)}};
  if (lists.contains("row-groups")) document.sections.push_back(groups_section(survey));
  if (lists.contains("chunks")) {
    document.sections.push_back(with_statistics(survey, chunks_section(survey), 1));
  }
  if (lists.contains("pages")) document.sections.push_back(pages_section(survey));
  return document;
}

}  // namespace parquetry::cli
