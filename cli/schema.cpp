#include "schema.hpp"

#include "api/calls.hpp"
#include "api/types.hpp"
#include "arrow_type_text.hpp"
#include "output.hpp"
#include "parquetry/arrow_handle.hpp"
#include "sections.hpp"

namespace parquetry::cli {

void print_schema(const SchemaOptions& options) {
  const Sources sources(options.files.begin(), options.files.end());
  ArrowHandle<ArrowSchema> exported;
  open_for_call(sources, sources.size() == 1, options.read)
      .export_schema(exported.get(), options.read);
  const Schema schema = import_schema(*exported.get());
  const auto facts_of = [&](size_t index) {
    const Field& field = schema.fields[index];
    return Facts{field.name, field.nullable, arrow_type_text(field)};
  };
  const Section columns{"columns", {"column", "nullable", "type"}, schema.fields.size(), facts_of};
  if (!options.json) return write_table(columns, 0);
  write_json_list(columns);
  write_line("");
}

}  // namespace parquetry::cli
