#include "check.hpp"

#include <fmt/format.h>

#include "api/fault_search.hpp"
#include "base/text.hpp"
#include "file_list.hpp"
#include "finding.hpp"
#include "output.hpp"
#include "parquetry/parquetry.hpp"
#include "text.hpp"
#include "variant_check.hpp"

namespace parquetry::cli {
namespace {

/// Ends the search of a file.
struct EnoughFaults {};

class FileCheck {
 public:
  FileCheck(const CheckOptions& options, const ListedFile& file) : options_(options), file_(file) {}

  void run(const ReadOptions& read, int64_t memory_limit) {
    try {
      decode(read, memory_limit);
    } catch (const EnoughFaults&) {
      stopped_ = true;
    } catch (const DeviceError&) {
      throw;
    } catch (const std::exception& error) {
      add(finding_of(error));
    }
    write_line(options_.json ? json() : printable(file_.name) + ": " + verdict());
    flush_output();
  }

  [[nodiscard]] ExitStatus status() const { return gravest(findings_); }

  [[nodiscard]] double share_done() const {
    return rows_ == 0 ? 0 : static_cast<double>(rows_) / static_cast<double>(all_rows_);
  }

 private:
  void decode(const ReadOptions& read, int64_t memory_limit) {
    if (file_.error) std::rethrow_exception(file_.error);
    const auto sink = [&](const Failure& fault) {
      if (options_.max_faults == std::ssize(findings_)) throw EnoughFaults();
      add(finding_of(*fault.error));
    };
    on_failure([&] { scan_all(read, memory_limit); },
               [&](const Failure& failure) {
                 search_faults(file_.path, read, memory_limit, rows_, failure, sink);
               });
  }

  void scan_all(const ReadOptions& read, int64_t memory_limit) {
    const Reader reader(file_.path, read);
    all_rows_ = reader.num_rows();
    Scan batches = reader.scan(read, {.memory_limit = memory_limit});
    while (const std::optional<Table> batch = batches.next()) rows_ += batch->num_rows();
    check_variants(reader, read, memory_limit);
  }

  void add(const Finding& finding) {
    findings_.push_back(finding);
    if (options_.json) return;
    write_line(printable(file_.name) + ": " + finding.message);
    flush_output();
  }

  [[nodiscard]] std::string verdict() const {
    if (findings_.empty()) return "ok, " + counted(rows_, "row");
    return (stopped_ ? "more than " : "") + counted(std::ssize(findings_), "fault");
  }

  [[nodiscard]] std::string json() const {
    std::string name;
    append_json_string(name, file_.name);
    return fmt::format(R"({{"file":{},"ok":{},"rows":{},"faults":{},"more_faults":{}}})", name,
                       findings_.empty(), findings_.empty() ? fmt::to_string(rows_) : "null",
                       json_of(findings_), stopped_);
  }

  const CheckOptions& options_;
  const ListedFile& file_;
  /// That the scan has given, and that the file has.
  int64_t rows_ = 0;
  int64_t all_rows_ = 0;
  std::vector<Finding> findings_;
  bool stopped_ = false;
};

}  // namespace

ExitStatus check(const CheckOptions& options) {
  ReadOptions read = options.read;
  const int64_t memory_limit = memory_limit_for(read, options.memory_limit);
  FileList files(options.files);
  std::optional<FileCheck> current;
  Progress progress([&] { return files.state(current->share_done()); });
  read.checkpoint = [&] { progress.tick(); };

  ExitStatus status = kSuccess;
  int64_t faulty = 0;
  while (const ListedFile* file = files.next()) {
    current.emplace(options, *file);
    progress.tick();
    current->run(read, memory_limit);
    status = graver(status, current->status());
    if (current->status() != kSuccess) ++faulty;
  }
  if (files.size() > 1 && !options.json) {
    write_line(fmt::format("{} of {} files {} faults", faulty, files.size(),
                           faulty == 1 ? "has" : "have"));
  }
  return status;
}

}  // namespace parquetry::cli
