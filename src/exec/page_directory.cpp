#include "exec/page_directory.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "decode/open_page.hpp"
#include "filter/page_index.hpp"

namespace parquetry {

std::vector<PageLocation> offset_index_of(const DatasetGroup& group, uint32_t column) {
  const DatasetFile& file = *group.file;
  const ChunkInfo info(file.footer, group.index, column);
  return !file.indexes.empty() ? file.indexes[group.index].offset_index(*file.input, info)
                               : read_offset_index(*file.input, info);
}

PageDirectory::PageDirectory(const DatasetGroup& group, uint32_t column, bool use_index,
                             WalkAhead& ahead)
    : input_(*group.file->input),
      group_rows_(group.rows),
      walk_(input_, group.file->footer, group.index, column) {
  const SchemaTree& schema = group.file->footer.schema;
  flat_ = schema.nodes[schema.columns[column]].repetition_level == 0;
  if (use_index) take_index(group, column, ahead);
}

void PageDirectory::take_index(const DatasetGroup& group, uint32_t column, WalkAhead& ahead) {
  const std::vector<PageLocation> index =
      in_file(input_.name(), [&] { return offset_index_of(group, column); });
  if (index.empty()) return;
  // A dictionary comes with its header.
  if (walk_.offset() < index[0].offset)
    ahead.held.keep_ahead(input_, walk_.offset() + 1,
                          {walk_.offset(), std::min(index[0].offset + kUsualHeaderSize,
                                                    walk_.range().offset + walk_.range().size)});
  while (walk_.offset() < index[0].offset && walk_.num_values() == 0) walk(ahead);
  // The headers are what counts, if the index starts elsewhere.
  if (walk_.offset() != index[0].offset || walk_.num_values() != 0) return;

  for (size_t i = 0; i < index.size(); ++i) {
    const int64_t end = i + 1 < index.size() ? index[i + 1].first_row : group_rows_;
    pages_.push_back({{index[i].offset, static_cast<uint32_t>(walk_.number() + i)},
                      index[i].first_row,
                      end - index[i].first_row,
                      false,
                      index[i].size});
  }
  walk_.skip_rest();
  counted_ = pages_.size();
  counted_rows_ = group_rows_;
  is_from_index_ = true;
}

void PageDirectory::walk(WalkAhead& ahead) {
  if (second_dictionary_) walk_.refuse(*second_dictionary_, Fault::kSecondDictionary);
  const int64_t start = walk_.offset();
  const auto hold_until = [&](int64_t needed) {
    const int64_t chunk_end = walk_.range().offset + walk_.range().size;
    ahead.held.keep_ahead(input_, std::min(needed, chunk_end),
                          {start, std::min(std::max(needed, start + ahead.stride), chunk_end)});
  };

  hold_until(start + kUsualHeaderSize);
  const bool is_first = walk_.num_values() == 0;
  ListedPage page{walk_.next()};
  if (page.header.type == PageType::kDictionary) {
    if (dictionary_)
      walk_.refuse(second_dictionary_.emplace(page.number), Fault::kSecondDictionary);
    dictionary_ = page;
  } else if (page.header.num_values != 0) {
    page.may_continue = !flat_ && !is_first;
    if (flat_) {
      page.first_row = std::exchange(counted_rows_, counted_rows_ + page.header.num_values);
      page.rows = page.header.num_values;
    }
    pages_.push_back(page);
    if (flat_) ++counted_;
  }
  hold_until(walk_.offset());
}

std::vector<ListedPage> PageDirectory::all(WalkAhead& ahead) {
  const std::scoped_lock lock(mutex_);
  while (!walk_.done()) walk(ahead);
  std::vector<ListedPage> pages;
  if (dictionary_) pages.push_back(*dictionary_);
  pages.insert(pages.end(), pages_.begin(), pages_.end());
  return pages;
}

std::vector<ListedPage> PageDirectory::to_count(int64_t end, int64_t most_rows, WalkAhead& ahead) {
  // Pages that turn out to hold no wanted row are let go after each round.
  constexpr int64_t kMostBytes = 64 << 20;
  const std::scoped_lock lock(mutex_);
  std::vector<ListedPage> pages;
  // A row is complete only where the next has started.
  if (flat_ || counted_rows_ > end) return pages;
  double values = static_cast<double>(std::min(end - counted_rows_, most_rows) + 1) *
                  static_cast<double>(walk_.range().num_values) / static_cast<double>(group_rows_);
  for (int64_t bytes = 0; values > 0 && bytes < kMostBytes;) {
    const size_t next = counted_ + pages.size();
    while (next == pages_.size() && !walk_.done()) walk(ahead);
    if (next == pages_.size()) break;
    const PageHeader& header = pages.emplace_back(pages_[next]).header;
    values -= header.num_values;
    bytes += header.uncompressed_size;
  }
  return pages;
}

ListedPage PageDirectory::set_rows(uint32_t number, int64_t rows) {
  const std::scoped_lock lock(mutex_);
  ListedPage& page = *std::ranges::lower_bound(pages_, number, {}, &ListedPage::number);
  // Another read may have counted it meanwhile.
  if (page.rows != ListedPage::kUncounted) return page;
  const bool last = walk_.done() && &page == &pages_.back();
  if (last ? counted_rows_ + rows != group_rows_ : counted_rows_ + rows > group_rows_) {
    walk_.refuse(number, Fault::kRowCount);
  }
  page.first_row = std::exchange(counted_rows_, counted_rows_ + rows);
  page.rows = rows;
  ++counted_;
  return page;
}

size_t PageDirectory::index_from(int64_t row) const {
  const std::span counted(pages_.data(), counted_);
  return std::ranges::partition_point(
             counted, [&](const ListedPage& page) { return page.first_row + page.rows <= row; }) -
         counted.begin();
}

std::vector<ListedPage> PageDirectory::choose(RowRange rows, const HasWantedRow& wanted,
                                              bool with_dictionary, WalkAhead& ahead) {
  const std::scoped_lock lock(mutex_);
  for (bool skipping = true; flat_ && counted_rows_ < rows.end;) {
    skipping &= pages_.empty() || !wanted(pages_.back().begin_row(), pages_.back().end_row());
    if (skipping && !pages_.empty()) ahead.held.release_before(walk_.offset());
    walk(ahead);
  }

  std::vector<ListedPage*> found;
  for (size_t i = index_from(rows.begin); i < counted_ && pages_[i].begin_row() < rows.end; ++i) {
    ListedPage& page = pages_[i];
    if (wanted(page.begin_row(), std::min(page.end_row(), group_rows_))) found.push_back(&page);
  }
  if (is_from_index_) read_headers(found, ahead);

  std::vector<ListedPage> chosen;
  for (const ListedPage* page : found) {
    if (page->header.num_values == 0) continue;
    chosen.push_back(*page);
    with_dictionary |= uses_dictionary(page->header.encoding);
  }
  if (with_dictionary && dictionary_) chosen.insert(chosen.begin(), *dictionary_);
  return chosen;
}

void PageDirectory::read_headers(std::span<ListedPage* const> pages, WalkAhead& ahead) {
  const int64_t chunk_end = walk_.range().offset + walk_.range().size;
  std::vector<ByteRange> unread;
  for (const ListedPage* page : pages) {
    if (page->header.header_size != 0 || page->offset >= chunk_end) continue;
    unread.push_back(
        {page->offset,
         std::min(page->offset + std::max(page->indexed_size, kUsualHeaderSize), chunk_end)});
  }
  ahead.held.hold(input_, std::move(unread));
  ahead.held.load();

  for (ListedPage* page : pages) {
    if (page->header.header_size != 0) continue;
    const PageHeader header = walk_.header_at(page->offset, page->number);
    // An offset index may be wrong.
    if (header.type == PageType::kDictionary || header.num_values < page->rows ||
        (flat_ && header.num_values != page->rows)) {
      walk_.refuse(page->number, Fault::kRowCount);
    }
    page->header = header;
  }
}

WalkedPage PageDirectory::first_from(int64_t row) {
  const std::scoped_lock lock(mutex_);
  const size_t index = index_from(row);
  return index < pages_.size() ? pages_[index] : WalkedPage{walk_.offset(), walk_.number()};
}

std::shared_ptr<PageDirectory> PageDirectories::of(const DatasetGroup& group, uint32_t column,
                                                   bool use_index, WalkAhead& ahead) {
  const std::tuple key{group.file, group.index, column, use_index};
  auto& [mutex, directories] = shards_[(group.file->index + group.index + column) % shards_.size()];
  std::unique_lock lock(mutex);
  if (const auto known = directories.find(key); known != directories.end()) return known->second;
  lock.unlock();
  auto made = std::make_shared<PageDirectory>(group, column, use_index, ahead);
  lock.lock();
  return directories.try_emplace(key, std::move(made)).first->second;
}

}  // namespace parquetry
