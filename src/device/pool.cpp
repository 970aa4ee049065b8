#include "device/pool.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace parquetry {
namespace {

using Block = Pool::Block;

std::unique_ptr<Block> new_block() {
  auto block = std::make_unique<Block>();
  Pool::Shelf maker;
  block->node = maker.extract(maker.insert(block.get()).first);
  return block;
}

Block* best_fit(const Pool::Shelf& shelf, size_t bytes) {
  const auto found = shelf.lower_bound(bytes);
  return found == shelf.end() ? nullptr : *found;
}

/// A statistic that is written only under the pool's lock needs no atomic addition.
void add(std::atomic<size_t>& total, size_t change) {
  total.store(total.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
}

}  // namespace

bool Pool::SmallerFirst::operator()(const Block* a, const Block* b) const {
  return a->size != b->size ? a->size < b->size : std::less<>()(a->start, b->start);
}

bool Pool::SmallerFirst::operator()(const Block* block, size_t size) const {
  return block->size < size;
}

Pool::Pool(std::unique_ptr<SlabSource> source, Limits limits)
    : source_(std::move(source)), limits_(limits) {}

Pool::~Pool() {
  share(quarantine_);
  share(leaving_quarantine_);
  trim_to(0);
  while (spares_ != nullptr) delete std::exchange(spares_, spares_->after);
}

void Pool::stock_spare() {
  if (spares_ == nullptr) spares_ = new_block().release();
}

void Pool::absorb_next(Block* block) noexcept {
  Block* next = block->after;
  block->size += next->size;
  block->after = next->after;
  if (block->after != nullptr) block->after->before = block;
  next->after = std::exchange(spares_, next);
}

Block* Pool::take(size_t bytes, Shelf& own) {
  if (bytes > std::numeric_limits<size_t>::max() / 2) return nullptr;
  bytes = round_up(std::max<size_t>(bytes, 1), kAlignment);
  if (Block* block = take_shelved(bytes, own)) return block;

  lift_quarantine();
  if (Block* block = take_shelved(bytes, own)) return block;

  const size_t usual = std::clamp(reserved_bytes_.load(), limits_.first_slab, limits_.largest_slab);
  if (Block* block = take_new_slab(bytes, std::max(bytes, usual))) return block;

  trim_to(0);
  return take_new_slab(bytes, bytes);
}

Block* Pool::take_shelved(size_t bytes, Shelf& own) {
  const std::lock_guard lock(mutex_);
  stock_spare();
  Block* block = best_fit(own, bytes);
  Block* common = best_fit(free_, bytes);
  if (block == nullptr || (common != nullptr && common->size < block->size)) block = common;
  if (block == nullptr) return nullptr;
  Shelf& shelf = *block->shelf;
  unshelve(block);
  split(block, bytes, shelf);
  return block;
}

Block* Pool::take_new_slab(size_t bytes, size_t slab_size) {
  std::unique_ptr<Block> block = new_block();
  std::unique_ptr<Block> rest = new_block();
  block->size = round_up(slab_size, kSlabMultiple);
  block->start = source_->obtain(block->size);
  if (block->start == nullptr) return nullptr;
  const std::lock_guard lock(mutex_);
  slabs_.emplace_back(block->start, block->size);
  add(reserved_bytes_, block->size);
  rest->after = spares_;
  spares_ = rest.release();
  split(block.get(), bytes, free_);
  return block.release();
}

void Pool::split(Block* block, size_t bytes, Shelf& shelf) noexcept {
  if (block->size == bytes) return;
  Block* rest = std::exchange(spares_, spares_->after);
  rest->start = block->start + bytes;
  rest->size = block->size - bytes;
  rest->before = block;
  rest->after = block->after;
  if (rest->after != nullptr) rest->after->before = rest;
  block->size = bytes;
  block->after = rest;
  shelve(rest, shelf);
}

bool Pool::is_idle_slab(const Block* block) const {
  return block->shelf == &free_ && block->before == nullptr && block->after == nullptr;
}

void Pool::shelve(Block* block, Shelf& shelf) noexcept {
  shelf.insert(std::move(block->node));
  block->shelf = &shelf;
  block->shelved_at = ++clock_;
  if (is_idle_slab(block)) add(idle_bytes_, block->size);
  if (&shelf == &quarantine_ || &shelf == &leaving_quarantine_) {
    add(quarantined_bytes_, block->size);
  }
}

void Pool::unshelve(Block* block) noexcept {
  if (is_idle_slab(block)) add(idle_bytes_, -block->size);
  if (block->shelf == &quarantine_ || block->shelf == &leaving_quarantine_) {
    add(quarantined_bytes_, -block->size);
  }
  block->node = block->shelf->extract(block);
  block->shelf = nullptr;
}

void Pool::join_and_shelve(Block* block, Shelf& shelf) noexcept {
  if (block->after != nullptr && block->after->shelf == &shelf) {
    unshelve(block->after);
    absorb_next(block);
  }
  if (block->before != nullptr && block->before->shelf == &shelf) {
    block = block->before;
    unshelve(block);
    absorb_next(block);
  }
  shelve(block, shelf);
}

void Pool::move_all(Shelf& from, Shelf& to) noexcept {
  const std::lock_guard lock(mutex_);
  while (!from.empty()) {
    Block* block = *from.begin();
    unshelve(block);
    join_and_shelve(block, to);
  }
}

void Pool::put(Block* block) noexcept { put(block, free_); }

void Pool::put(Block* block, Shelf& own) noexcept {
  const std::lock_guard lock(mutex_);
  join_and_shelve(block, own);
}

void Pool::share(Shelf& own) noexcept { move_all(own, free_); }

void Pool::lift_quarantine(size_t least_bytes) {
  if (quarantined_bytes_ < least_bytes) return;
  const std::lock_guard lock(lifting_);
  if (quarantined_bytes_ < least_bytes) return;
  // The wait doesn't cover a block that is released after it has begun.
  move_all(quarantine_, leaving_quarantine_);
  source_->wait_for_all_work();
  share(leaving_quarantine_);
}

void Pool::trim_to(size_t idle_bytes) noexcept {
  while (idle_bytes_ > idle_bytes) {
    std::unique_lock lock(mutex_);
    Block* oldest = nullptr;
    for (Block* block : free_) {
      if (!is_idle_slab(block)) continue;
      if (oldest == nullptr || block->shelved_at < oldest->shelved_at) oldest = block;
    }
    if (oldest == nullptr) return;
    unshelve(oldest);
    const std::unique_ptr<Block> gone(oldest);
    std::erase_if(slabs_, [&](Slab slab) { return slab.data() == gone->start; });
    add(reserved_bytes_, -gone->size);
    lock.unlock();
    source_->give_back({gone->start, gone->size});
  }
}

void Pool::release_unused() {
  lift_quarantine();
  trim_to(0);
}

std::vector<Slab> Pool::slabs() const {
  const std::lock_guard lock(mutex_);
  return slabs_;
}

}  // namespace parquetry
