#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <clocale>
#include <csignal>
#include <limits>

#include "bench.hpp"
#include "cat.hpp"
#include "failure.hpp"
#include "filter/filter_text.hpp"
#include "footer/printable.hpp"

namespace parquetry::cli {
namespace {

constexpr const char* kFooter = R"(Examples:
  parquetry cat trips.parquet --num-rows 10
  parquetry bench trips.parquet --device cuda --source device,file

Exit status:
  0 success        3 corrupt file         6 the file could not be read
  1 other failure  4 unsupported feature  7 the GPU is missing or failed
  2 bad arguments  5 out of memory, or over a limit)";

constexpr const char* kCatFooter = R"(Examples:
  parquetry cat trips.parquet --columns fare,pickup.zone --skip-rows 1000 --num-rows 10
  parquetry cat trips/ --filter 'year == 2024' --file-column file
  parquetry cat trips.parquet --format jsonl | head -3
  parquetry cat trips.parquet --format csv --row-groups 0,2 > part.csv)";

constexpr const char* kBenchFooter = R"(Examples:
  parquetry bench data/*.parquet --device cuda --source device,file --csv > results.csv
  parquetry bench trips.parquet --device cpu --threads 4 --stages
  parquetry bench trips.parquet --source device --level-prepass 0,0x1ff)";

constexpr const char* kDeviceHelp = "cpu, cuda, cuda:N, or auto: a GPU where one works";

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

CLI::App* add_cat(CLI::App& app, CatOptions& options) {
  CLI::App& command = *app.add_subcommand("cat", "Print the rows of files")->footer(kCatFooter);
  ReadOptions& read = options.read;
  command.add_option("FILE", options.files, "Parquet files, folders or globs")->required();
  add_choice<Format>(
      command, "-f,--format", options.format,
      {{"table", Format::kTable}, {"jsonl", Format::kJsonLines}, {"csv", Format::kCsv}},
      "An aligned table (the default), JSON Lines or CSV");
  comma_separated(add_optional(command, "-c,--columns", read.columns,
                               "Columns, in the order wanted; a.b is field b of struct a"));
  comma_separated(
      add_optional(command, "--row-groups", read.row_groups, "Row groups, in the order wanted"));
  command.add_option("--skip-rows", read.skip_rows, "Leave out this many rows first");
  add_optional(command, "-n,--num-rows", read.num_rows, "Print at most this many rows");
  command.add_option_function<std::string>(
      "--filter", [&read](const std::string& text) { read.filters = parse_filter(text); },
      "Print only the rows that match: a >= 5 and b in ('x', 'y') or c is null");
  add_choice<TimeUnit>(command, "--int96-unit", read.int96_unit,
                       {{"s", TimeUnit::kSecond},
                        {"ms", TimeUnit::kMillisecond},
                        {"us", TimeUnit::kMicrosecond},
                        {"ns", TimeUnit::kNanosecond}},
                       "The unit of INT96 timestamps");
  command.add_flag("--match-by-id", read.match_by_id, "Match the files' columns by field ID");
  add_optional(command, "--file-column", read.file_column, "Add a column with each row's file");
  add_optional(command, "--position-column", read.position_column,
               "Add a column with each row's position in its file");
  add_optional(command, "--memory-limit", options.memory_limit,
               "The most bytes to hold on the device, such as 512MiB")
      ->transform(CLI::AsSizeValue(true));
  command.add_option("--max-width", options.max_width, "Cut a table's cells to this; 0: never")
      ->check(at_least(0))
      ->capture_default_str();
  command.add_option("-d,--device", read.device, kDeviceHelp)->capture_default_str();
  return &command;
}

void add_bench(CLI::App& app, BenchOptions& options) {
  CLI::App& command = *app.add_subcommand("bench", "Time whole reads")->footer(kBenchFooter);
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
  comma_separated(command.add_option("--level-prepass", options.masks,
                                     "Masks to time in alternating order, a row for each"));
  command.add_flag("--stages", options.stages, "Add each stage's median time, from further reads");
  command.add_flag("--csv", options.csv, "Print CSV instead of a table");
}

}  // namespace

int run(int argc, const char* const* argv) {
  // A closed pipe ends the command quietly, whatever the parent process chose for itself.
  std::signal(SIGPIPE, SIG_DFL);
  // Parquet's text is UTF-8 in any locale.
  std::setlocale(LC_CTYPE, "C.UTF-8");

  CLI::App app("Reads Apache Parquet files on a GPU or the CPU.", "parquetry");
  CatOptions cat_options;
  BenchOptions bench_options;
  app.footer(kFooter)->require_subcommand(1);
  app.set_version_flag("--version", "parquetry " PARQUETRY_VERSION);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "parquetry: " + printable(error.what()) + "\nRun with --help for the usage.\n";
  });
  const CLI::App* cat_command = add_cat(app, cat_options);
  add_bench(app, bench_options);

  try {
    app.parse(argc, argv);
    if (!cat_command->parsed()) return bench(bench_options);
    cat(cat_options);
    return kSuccess;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadArguments;
  } catch (const std::exception& error) {
    return report(error);
  }
}

}  // namespace parquetry::cli
