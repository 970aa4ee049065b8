#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <array>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <limits>

#include "api/keys.hpp"
#include "api/partitioning.hpp"
#include "base/filter_text.hpp"
#include "base/nearest_names.hpp"
#include "base/text.hpp"
#include "bench.hpp"
#include "cat.hpp"
#include "check.hpp"
#include "failure.hpp"
#include "inspect.hpp"
#include "output.hpp"
#include "schema.hpp"
#include "standard_input.hpp"

namespace parquetry::cli {
namespace {

constexpr const char* kFooter = R"(Examples:
  parquetry inspect trips.parquet
  parquetry schema trips/
  parquetry head trips.parquet
  parquetry cat trips.parquet --format csv
  parquetry check trips/
  parquetry bench trips.parquet --device cuda --source device,file)";

constexpr const char* kStatuses = R"(Exit status:
  0 success        3 corrupt file         6 the file could not be read
  1 other failure  4 unsupported feature  7 the GPU is missing or failed
  2 bad arguments  5 out of memory, or over a limit)";

constexpr const char* kInspectFooter = R"(Examples:
  parquetry inspect trips.parquet
  parquetry inspect trips.parquet --list pages --columns fare --row-groups 0
  parquetry inspect trips/ --footer-only --format json | jq .num_rows)";

constexpr const char* kCheckFooter = R"(Examples:
  parquetry check trips.parquet
  parquetry check trips/ 'old/*.parquet' --memory-limit 2GiB --max-faults 10
  parquetry check trips/ --format json | jq -r 'select(.ok | not).file'

Faults of several kinds give the lowest of their statuses.)";

constexpr const char* kCatFooter = R"(Examples:
  parquetry cat trips.parquet --columns fare,pickup.zone --skip-rows 1000 --num-rows 10
  parquetry cat trips/ --filter 'year == 2024' --file-column file
  parquetry cat trips.parquet --format jsonl | head -3
  parquetry cat trips.parquet --format csv --row-groups 0,2 > part.csv)";

constexpr const char* kHeadFooter = R"(Examples:
  parquetry head trips.parquet
  parquetry head trips.parquet -n 3 --columns fare,pickup.zone
  parquetry head trips/ --filter 'year == 2024')";

constexpr const char* kSchemaFooter = R"(Examples:
  parquetry schema trips.parquet
  parquetry schema trips/ --partitioning none
  parquetry schema trips/ --format json | jq -r '.[].column')";

constexpr const char* kBenchFooter = R"(Examples:
  parquetry bench data/*.parquet --device cuda --source device,file --csv > results.csv
  parquetry bench trips.parquet --device cpu --threads 4 --stages
  parquetry bench trips.parquet --source device)";

constexpr const char* kDeviceHelp = "cpu, cuda, cuda:N, or auto: a GPU where one works";

std::string with_statuses(const std::string& footer) { return footer + "\n\n" + kStatuses; }

/// Each use of the option takes one word of comma-separated items, so a file name can follow it.
CLI::Option* comma_separated(CLI::Option* option) {
  return option->delimiter(',')->allow_extra_args(false);
}

/// Adds an option that sets `target` only if it is given.
template <class T>
CLI::Option* add_optional(CLI::App& command, const std::string& name, std::optional<T>& target,
                          const std::string& help) {
  return command.add_option_function<T>(name, [&target](const T& value) { target = value; }, help);
}

/// Adds an option whose value is one of a few words.
template <class T, class Target>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Target& target,
                        const std::map<std::string, T>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& word) { target = choices.at(word); };
  return command.add_option_function<std::string>(name, choose, help)
      ->check(CLI::IsMember(choices));
}

CLI::Validator at_least(int least) {
  return CLI::Range(least, std::numeric_limits<int>::max()).description("");
}

CLI::App& add_file_command(CLI::App& app, const std::string& name, const std::string& help,
                           const std::string& footer, std::vector<std::string>& files) {
  CLI::App& command = *app.add_subcommand(name, help)->footer(with_statuses(footer));
  command.add_option("FILE", files, "Parquet files, folders, globs or URLs; - is standard input");
  return command;
}

void add_part_options(CLI::App& command, ReadOptions& read) {
  comma_separated(add_optional(command, "-c,--columns", read.columns,
                               "Columns, in the order wanted; a.b is field b of struct a"));
  comma_separated(
      add_optional(command, "--row-groups", read.row_groups, "Row groups, in the order wanted"));
}

/// Keys come from the environment, as anyone may see a command line.
void add_decryption(CLI::App& command, Decryption& decryption) {
  add_optional(command, "--aad-prefix", decryption.aad_prefix,
               "The identity of encrypted files, whose keys are in PARQUETRY_KEYS: ID=HEX,ID=HEX");
  command.callback([&decryption] {
    const char* text = std::getenv("PARQUETRY_KEYS");
    if (text == nullptr || *text == '\0') return;
    try {
      decryption.keys = parse_keys(text);
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError("PARQUETRY_KEYS", error.what());
    }
  });
}

void add_dataset_options(CLI::App& command, ReadOptions& read) {
  command.add_option_function<std::string>(
      "--partitioning",
      [&read](const std::string& text) { read.partitioning = parse_partitioning(text); },
      "hive (the default), none, or the keys with their types: zip:string,day:date32");
  command.add_flag("--match-by-id", read.match_by_id, "Match the files' columns by field ID");
}

void add_decoding_options(CLI::App& command, ReadOptions& read,
                          std::optional<int64_t>& memory_limit) {
  command
      .add_option("--read-binary", read.read_binary,
                  "Take this column's strings as bytes, which need not be UTF-8; may be repeated")
      ->allow_extra_args(false)
      ->type_name("COLUMN");
  add_choice<TimeUnit>(command, "--int96-unit", read.int96_unit,
                       {{"s", TimeUnit::kSecond},
                        {"ms", TimeUnit::kMillisecond},
                        {"us", TimeUnit::kMicrosecond},
                        {"ns", TimeUnit::kNanosecond}},
                       "The unit of INT96 timestamps");
  command.add_flag_callback(
      "--no-rebase-calendar", [&read] { read.rebase_calendar = false; },
      "Take dates and timestamps in Spark's legacy calendar as they are stored");
  add_optional(command, "--memory-limit", memory_limit,
               "The most bytes to hold on the device, such as 512MiB")
      ->transform(CLI::AsSizeValue(true))
      ->check(CLI::Range(int64_t{1}, INT64_MAX).description(""));
  command.add_option("-d,--device", read.device, kDeviceHelp)->capture_default_str();
  add_decryption(command, read.decryption);
}

CLI::App* add_inspect(CLI::App& app, InspectOptions& options) {
  CLI::App& command =
      add_file_command(app, "inspect", "Show each file's schema, sizes, encodings and pages",
                       kInspectFooter, options.files);
  add_choice<bool>(command, "-f,--format", options.json, {{"table", false}, {"json", true}},
                   "Tables (the default), or a line of JSON for each file");
  CLI::Option* lists =
      command.add_option("-l,--list", options.lists, "Add a row for each of these");
  comma_separated(lists)->check(CLI::IsMember({"row-groups", "chunks", "pages"}));
  add_part_options(command, options.read);
  command.add_flag("--footer-only", options.footer_only, "Read no page headers");
  add_decryption(command, options.read.decryption);
  return &command;
}

CLI::App* add_schema(CLI::App& app, SchemaOptions& options) {
  CLI::App& command =
      add_file_command(app, "schema", "Show the columns and types that files have together",
                       kSchemaFooter, options.files);
  add_choice<bool>(command, "-f,--format", options.json, {{"table", false}, {"json", true}},
                   "A table (the default), or a line of JSON");
  add_dataset_options(command, options.read);
  add_decryption(command, options.read.decryption);
  return &command;
}

CLI::App* add_cat(CLI::App& app, const std::string& name, const std::string& help,
                  const std::string& footer, CatOptions& options) {
  CLI::App& command = add_file_command(app, name, help, footer, options.files);
  ReadOptions& read = options.read;
  add_choice<Format>(
      command, "-f,--format", options.format,
      {{"table", Format::kTable}, {"jsonl", Format::kJsonLines}, {"csv", Format::kCsv}},
      "An aligned table (the default), JSON Lines or CSV");
  command.add_flag_callback(
      "--exact-csv", [&options] { options.csv_text = CsvText::kExact; },
      "Put no apostrophe before CSV text that a spreadsheet would run, such as =1+1");
  add_part_options(command, read);
  const auto set_bytes = [&read](const std::pair<int64_t, int64_t>& bytes) {
    read.byte_range = {bytes.first, bytes.second};
  };
  comma_separated(command.add_option_function<std::pair<int64_t, int64_t>>(
                      "--byte-range", set_bytes, "Only the row groups whose middle lies in it"))
      ->type_name("BEGIN,END");
  if (!read.limit)
    comma_separated(add_optional(command, "--take", options.take, "These rows, in this order"));
  command.add_option("--skip-rows", read.skip_rows, "Leave out this many rows first");
  add_optional(command, "-n,--num-rows", read.limit,
               "Print at most this many rows, counted after the filter");
  command.add_option_function<std::string>(
      "--filter", [&read](const std::string& text) { read.filters = parse_filter(text); },
      "Print only the rows that match: a >= 5 and b in ('x', 'y') or c is null");
  add_dataset_options(command, read);
  using Four = std::array<std::string, 4>;
  const auto set_fields = [&read](const std::vector<Four>& fields) {
    for (const auto& [name, column, path, type] : fields)
      read.variant_fields.push_back({name, column, path, type});
  };
  command
      .add_option_function<std::vector<Four>>(
          "--variant-field", set_fields,
          "Add a path in a Variant as a column: id event '$.user.id' int64; may be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME COLUMN PATH TYPE");
  add_optional(command, "--schema-of", options.schema_of,
               "Give the columns and types that this Parquet file has")
      ->type_name("FILE");
  add_optional(command, "--file-column", read.file_column, "Add a column with each row's file");
  add_optional(command, "--position-column", read.position_column,
               "Add a column with each row's position in its file");
  command.add_option("--max-width", options.max_width, "Cut a table's cells to this; 0: never")
      ->check(at_least(0))
      ->capture_default_str();
  add_decoding_options(command, read, options.memory_limit);
  return &command;
}

CLI::App* add_check(CLI::App& app, CheckOptions& options) {
  CLI::App& command = add_file_command(
      app, "check", "Decode all of each file, and place its faults", kCheckFooter, options.files);
  add_choice<bool>(command, "-f,--format", options.json, {{"text", false}, {"json", true}},
                   "Text (the default), or a line of JSON for each file");
  add_optional(command, "--max-faults", options.max_faults, "Leave a file after this many faults")
      ->check(at_least(1));
  add_decoding_options(command, options.read, options.memory_limit);
  return &command;
}

void add_bench(CLI::App& app, BenchOptions& options) {
  CLI::App& command =
      *app.add_subcommand("bench", "Time whole reads")->footer(with_statuses(kBenchFooter));
  command.add_option("FILE", options.files, "Parquet files")->required();
  command.add_option("-d,--device", options.device, kDeviceHelp)->capture_default_str();
  comma_separated(command.add_option("--source", options.sources,
                                     "Where the bytes are beforehand: in a file (the default), "
                                     "in host memory or in the device's"))
      ->check(CLI::IsMember({"file", "host", "device"}));
  command.add_option("--repeat", options.repeat, "Timed reads, after two to warm up")
      ->check(at_least(1))
      ->capture_default_str();
  add_optional(command, "--threads", options.threads, "The most host threads to use")
      ->check(at_least(1));
  command.add_flag("--stages", options.stages, "Add each stage's median time, from further reads");
  command.add_flag("--csv", options.csv, "Print CSV instead of a table");
  add_decryption(command, options.decryption);
}

/// CLI11 would only say that a subcommand is required.
void check_command_name(const CLI::App& app, const std::string& word) {
  constexpr size_t kMostEdits = 2;
  NearestNames known(word);
  std::string names;
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    if (command->get_name() == word) return;
    known.consider(command->get_name());
    names += (names.empty() ? "" : ", ") + command->get_name();
  }
  const std::string nearest = known.nearest(kMostEdits);
  throw std::invalid_argument(
      "there is no subcommand '" + word + "'; " +
      (nearest.empty() ? "choose one of " + names : "did you mean '" + nearest + "'?"));
}

int parse_and_run(int argc, const char* const* argv) {
  CLI::App app("Reads Apache Parquet files on a GPU or the CPU.", "parquetry");
  InspectOptions inspect_options;
  SchemaOptions schema_options;
  CatOptions head_options{.read = {.limit = 10}};
  CatOptions cat_options;
  CheckOptions check_options;
  BenchOptions bench_options;
  app.footer(with_statuses(kFooter))->require_subcommand(1);
  app.set_version_flag("--version", "parquetry " PARQUETRY_VERSION);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "parquetry: " + printable(error.what()) + "\nRun with --help for the usage.\n";
  });
  const CLI::App* inspect_command = add_inspect(app, inspect_options);
  const CLI::App* schema_command = add_schema(app, schema_options);
  const CLI::App* head_command = add_cat(
      app, "head", "Print the first rows of files: 10 by default", kHeadFooter, head_options);
  const CLI::App* cat_command =
      add_cat(app, "cat", "Print the rows of files", kCatFooter, cat_options);
  const CLI::App* check_command = add_check(app, check_options);
  add_bench(app, bench_options);
  if (argc > 1 && argv[1][0] != '-') check_command_name(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadArguments;
  }
  const auto with_input = [](auto& options) -> auto& {
    resolve_standard_input(options.files);
    return options;
  };
  if (inspect_command->parsed()) return inspect(with_input(inspect_options));
  if (check_command->parsed()) return check(with_input(check_options));
  if (schema_command->parsed()) {
    print_schema(with_input(schema_options));
  } else if (head_command->parsed() || cat_command->parsed()) {
    cat(with_input(head_command->parsed() ? head_options : cat_options));
  } else {
    return bench(bench_options);
  }
  return kSuccess;
}

}  // namespace

int run(int argc, const char* const* argv) {
  // A closed pipe ends the command quietly, whatever the parent process chose for itself.
  std::signal(SIGPIPE, SIG_DFL);
  // Parquet's text is UTF-8 in any locale.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  try {
    const int status = parse_and_run(argc, argv);
    flush_output();
    return status;
  } catch (const std::exception& error) {
    return report(error);
  }
}

}  // namespace parquetry::cli
