#include "device/host_memory.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "device/available_memory.hpp"

namespace parquetry {
namespace {

constexpr size_t kHugePage = Pool::kSlabMultiple;
constexpr size_t kFirstSlab = size_t{32} << 20;
constexpr size_t kLargestSlab = size_t{64} << 20;

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

size_t untouched_bytes(Slab slab) {
  std::vector<unsigned char> resident(slab.size() / page_size());
  if (mincore(slab.data(), slab.size(), resident.data()) != 0) return 0;  // just given back
  return page_size() * std::ranges::count_if(resident, [](auto page) { return (page & 1) == 0; });
}

/// The kernel grants any mapping, and counts its pages only when they are touched.
bool machine_has_room(size_t bytes) {
  const size_t available = available_memory();
  const std::vector<Slab> slabs = host_pool().slabs();
  size_t promised = bytes;
  for (const Slab slab : slabs) promised += slab.size();
  if (promised <= available) return true;
  promised = bytes;
  for (const Slab slab : slabs) promised += untouched_bytes(slab);
  return promised <= available;
}

class MappedSlabs final : public SlabSource {
 public:
  uint8_t* obtain(size_t bytes) override {
    if (!machine_has_room(bytes)) return nullptr;
    void* mapped = mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    const size_t lead = -reinterpret_cast<uintptr_t>(mapped) % kHugePage;
    uint8_t* start = static_cast<uint8_t*>(mapped) + lead;
    if (lead != 0) munmap(mapped, lead);
    munmap(start + bytes, kHugePage - lead);
    madvise(start, bytes, MADV_HUGEPAGE);
    return start;
  }

  void give_back(Slab slab) noexcept override { munmap(slab.data(), slab.size()); }
  void wait_for_all_work() override {}
};

class HeapAllocator final : public Allocator {
 public:
  void* allocate(size_t bytes, Stream /*stream*/) override {
    void* memory = nullptr;
    const bool fits = bytes < kFirstSlab || bytes <= available_memory();
    if (!fits || posix_memalign(&memory, Pool::kAlignment, bytes) != 0) throw std::bad_alloc();
    return memory;
  }

  void deallocate(void* memory, size_t /*bytes*/) noexcept override { std::free(memory); }
};

/// The heap keeps smaller arrays' memory for itself.
bool is_pooled(size_t bytes) { return bytes >= (size_t{32} << 10) && pooling_enabled(); }

/// A pooled array has its block's address before it.
constexpr size_t kArrayLead = 64;

Pool* make_host_pool() {
  const size_t idle = std::max(available_memory() / 8, kLargestSlab);
  return new Pool(std::make_unique<MappedSlabs>(), {kFirstSlab, kLargestSlab, idle});
}

/// A child would wait for ever for a static that another thread was still making.
void hold_pool_still() {
  pooling_enabled();
  host_pool().mutex().lock();
}

void let_pool_go() { host_pool().mutex().unlock(); }

[[maybe_unused]] const int forks = pthread_atfork(hold_pool_still, let_pool_go, let_pool_go);

}  // namespace

Pool& host_pool() {
  // Never destroyed, as results may be released while the process exits.
  static Pool* const pool = make_host_pool();
  return *pool;
}

std::shared_ptr<Account> open_host_account() {
  if (pooling_enabled()) return open_account(host_pool(), Work::kImmediate);
  return open_account(std::make_shared<HeapAllocator>(), nullptr, Work::kImmediate);
}

void* take_host_bytes(size_t bytes) {
  if (!is_pooled(bytes)) return ::operator new(bytes);
  Pool::Shelf none;
  Pool::Block* block = host_pool().take(bytes + kArrayLead, none);
  if (block == nullptr) throw_out_of_memory(DeviceId{}, bytes, 0);
  *reinterpret_cast<Pool::Block**>(block->start) = block;
  return block->start + kArrayLead;
}

void put_host_bytes(void* memory, size_t bytes) noexcept {
  if (!is_pooled(bytes)) return ::operator delete(memory);
  host_pool().put(*reinterpret_cast<Pool::Block**>(static_cast<uint8_t*>(memory) - kArrayLead));
  host_pool().trim();
}

Memory allocate_on_host(size_t bytes) {
  const std::shared_ptr<Account> account = open_host_account();
  Memory memory = account->allocate(bytes);
  account->close();
  if (memory == nullptr) throw_out_of_memory(DeviceId{}, bytes, 0);
  return memory;
}

}  // namespace parquetry
