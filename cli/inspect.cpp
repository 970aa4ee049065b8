#include "inspect.hpp"

#include "file_facts.hpp"
#include "output.hpp"

namespace parquetry::cli {
namespace {

void write_survey(const std::string& path, const Survey& survey, const InspectOptions& options) {
  const Document document = facts_of(path, survey, options.lists);
  if (options.json) {
    write_text("{");
    write_json_members(document);
    write_line(",\"faults\":" + json_of(survey.findings) + '}');
  } else {
    write_tables(document);
  }
  flush_output();
  for (const Finding& finding : survey.findings) complain(path + ": " + finding.message);
}

}  // namespace

ExitStatus inspect(const InspectOptions& options) {
  FileList files(options.files);
  std::optional<Survey> survey;
  Progress progress([&] { return files.state(survey->share_done()); });
  ExitStatus status = kSuccess;
  bool first = true;
  while (const ListedFile* file = files.next()) {
    try {
      survey.emplace().take(*file, options, progress);
    } catch (const std::invalid_argument& error) {
      status = graver(status, report(error, file->path));
      continue;
    }
    if (!std::exchange(first, false) && !options.json) write_line("");
    write_survey(file->path, *survey, options);
    status = graver(status, gravest(survey->findings));
    progress.tick();
  }
  return status;
}

}  // namespace parquetry::cli
