#include "api/survey.hpp"

#include <algorithm>

#include "base/host_threads.hpp"
#include "io/decrypted_input.hpp"
#include "io/read_footer.hpp"
#include "plan/columns.hpp"
#include "plan/plan.hpp"

namespace parquetry {

std::vector<TypedField> typed_fields(const Footer& footer, std::vector<Failure>& faults) {
  const auto& nodes = footer.schema.nodes;
  std::vector<TypedField> fields;
  for (uint32_t node = 1; node < nodes.size(); node = nodes[node].end) {
    if (nodes[node].columns != 0) fields.push_back({node});
  }
  const auto attempt = [&](size_t begin, size_t end) {
    std::vector<uint32_t> ranks(nodes.size(), kUnwanted);
    std::fill(ranks.begin() + fields[begin].node, ranks.begin() + nodes[fields[end - 1].node].end,
              0);
    for (Field& field : to_arrow_schema(footer, ranks, {}).fields) {
      fields[begin++].field = std::move(field);
    }
  };
  find_failures(fields.size(), fields.size(), attempt,
                [&](size_t /*field*/, const Failure& failure) { faults.push_back(failure); });
  return fields;
}

void Survey::take(const std::string& path, const ReadOptions& options, SurveyDepth depth) {
  walked = depth != SurveyDepth::kFooter;
  on_failure(
      [&] {
        input_ = open_input(path, nullptr);
        size = input_->size();
        fill_footer(footer, *input_, kTailSize, options.decryption);
        input_ = decrypting(std::move(input_), footer);
        footer_is_sound = true;
      },
      [&](const Failure& failure) {
        faults.push_back(failure);
        // An encrypted file's headers would only look broken.
        walked &= !footer.is_signed && footer.encryption == nullptr;
      });
  if (footer.schema.nodes.empty()) return;
  fields = typed_fields(footer, faults);
  choose(options);

  chunks.resize(groups.size() * columns.size());
  std::vector<Failure> chunk_faults(chunks.size());
  for_indices(chunks.size(), [&](size_t i) {
    if (walked) {
      on_failure([&] { walk_chunk(i, depth == SurveyDepth::kListPages, options.checkpoint); },
                 [&](const Failure& failure) { chunk_faults[i] = failure; });
    }
    if (!walked || chunk_faults[i].thrown) chunks[i].counts.encodings |= stored(i).encodings;
    ++chunks_done_;
  });
  std::ranges::copy_if(chunk_faults, std::back_inserter(faults),
                       [](const Failure& failure) { return failure.error != nullptr; });
}

double Survey::share_done() const {
  return static_cast<double>(chunks_done_) /
         static_cast<double>(std::max<size_t>(chunks.size(), 1));
}

void Survey::choose(const ReadOptions& options) {
  if (options.columns) ranks = rank_nodes(footer.schema, *options.columns);
  columns = wanted_columns(footer.schema, ranks);
  groups = chosen_groups(std::ssize(footer.row_groups), options, false);
  std::erase_if(groups, [&](int64_t group) {
    return footer.row_groups[group].chunks.size() != footer.schema.columns.size();
  });
}

void Survey::walk_chunk(size_t index, bool keep_pages, const std::function<void()>& checkpoint) {
  if (stored(index).num_values == 0 && !stored(index).locked) return;
  SurveyedChunk& chunk = chunks[index];
  for (PageWalk walk(*input_, footer, groups[index / columns.size()],
                     columns[index % columns.size()]);
       !walk.done();) {
    const WalkedPage page = walk.next();
    const PageHeader& header = page.header;
    if (header.type == PageType::kDictionary) ++chunk.counts.dictionary;
    if (header.type == PageType::kData || header.type == PageType::kDataV2) {
      ++chunk.counts.data;
      chunk.counts.encodings.set(static_cast<size_t>(header.encoding));
    }
    if (keep_pages) chunk.pages.push_back(page);
    if (checkpoint) checkpoint();
  }
}

}  // namespace parquetry
