#include <pthread.h>

#include <stdexcept>

#include "device/gpu.hpp"
#include "device/gpu_state.cuh"

namespace parquetry {
namespace {

constexpr size_t kFirstSlab = size_t{32} << 20;
constexpr size_t kLargestSlab = size_t{512} << 20;

/// Its code is there only if the other kernels' is.
__global__ void probe() {}

/// Each allocation is the driver's own. Freeing one waits for all work on the GPU.
class DriverMemory final : public SlabSource, public Allocator {
 public:
  explicit DriverMemory(int ordinal) : ordinal_(ordinal) {}

  uint8_t* obtain(size_t bytes) override {
    const CurrentGpu current(ordinal_);
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check_cuda(status);
    return static_cast<uint8_t*>(memory);
  }

  void give_back(Slab slab) noexcept override {
    try {
      const CurrentGpu current(ordinal_);
      check_cuda(cudaFree(slab.data()));
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch)
      // CUDA has failed or shut down, and the memory went with it.
    }
  }

  void wait_for_all_work() override {
    const CurrentGpu current(ordinal_);
    check_cuda(cudaDeviceSynchronize());
  }

  void* allocate(size_t bytes, Stream /*stream*/) override {
    if (void* memory = obtain(bytes)) return memory;
    throw std::bad_alloc();
  }

  void deallocate(void* memory, size_t bytes) noexcept override {
    give_back({static_cast<uint8_t*>(memory), bytes});
  }

 private:
  int ordinal_;
};

Pool::Limits limits_of_current_gpu() {
  size_t free = 0;
  size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total));
  return {kFirstSlab, kLargestSlab, total / 4};
}

std::string why_cuda_failed(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "no NVIDIA driver is installed";
  std::string cause = cudaGetErrorString(status);
  if (status != cudaErrorInitializationError) return cause;
  return cause + " (as in a process that was forked from one that had used CUDA)";
}

/// Never destroyed, as results may be released while the process exits.
struct Gpus {
  static inline std::atomic<Gpus*> started = nullptr;
  static inline std::atomic<bool> forked = false;

  Gpus() {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess) {
      states.resize(count);
      pthread_atfork(nullptr, nullptr, [] { forked = true; });
    } else {
      failure = why_cuda_failed(status);
      cudaGetLastError();
    }
    started = this;
  }

  std::string failure;
  std::mutex mutex;
  std::vector<std::unique_ptr<GpuState>> states;
};

Gpus& usable_gpus() {
  if (Gpus::forked) {
    throw DeviceError(
        "no GPU can be used: this process was forked from one that had used CUDA; start it with "
        "\"spawn\" instead, or read with device \"cpu\"");
  }
  static Gpus* const gpus = new Gpus;
  if (!gpus->failure.empty()) throw DeviceError("no GPU can be used: " + gpus->failure);
  return *gpus;
}

}  // namespace

uint8_t* PinnedMemory::bytes() {
  if (bytes_ == nullptr) {
    const std::lock_guard lock(making_);
    void* made = bytes_;
    if (made == nullptr) check_cuda(cudaHostAlloc(&made, size_, cudaHostAllocPortable));
    bytes_ = made;
  }
  return static_cast<uint8_t*>(bytes_.load());
}

cudaEvent_t LastingEvent::get() {
  if (event_ == nullptr) {
    cudaEvent_t made = nullptr;
    check_cuda(cudaEventCreateWithFlags(&made, cudaEventDisableTiming));
    event_ = made;
  }
  return event_;
}

cudaStream_t LastingStream::get() {
  if (stream_ == nullptr) {
    cudaStream_t made = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
    stream_ = made;
  }
  return stream_;
}

GpuState::GpuState(int ordinal)
    : ordinal(ordinal), pool(std::make_unique<DriverMemory>(ordinal), limits_of_current_gpu()) {
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, probe));
}

GpuState& gpu_state(std::optional<int> ordinal) {
  Gpus& gpus = usable_gpus();
  if (!ordinal) check_cuda(cudaGetDevice(&ordinal.emplace()));
  const DeviceId id{*ordinal};
  if (static_cast<size_t>(id.ordinal) >= gpus.states.size()) {
    throw DeviceError("there is no " + id.name() + ": the number of GPUs is " +
                      std::to_string(gpus.states.size()));
  }
  const std::lock_guard lock(gpus.mutex);
  std::unique_ptr<GpuState>& state = gpus.states[id.ordinal];
  if (state != nullptr) return *state;
  try {
    const CurrentGpu current(id.ordinal);
    state = std::make_unique<GpuState>(id.ordinal);
  } catch (const DeviceError& error) {
    throw DeviceError(id.name() + " can't be used: " + error.what());
  }
  return *state;
}

std::shared_ptr<Account> open_gpu_account(GpuState& gpu) {
  if (pooling_enabled()) return open_account(gpu.pool, Work::kQueued);
  return open_account(std::make_shared<DriverMemory>(gpu.ordinal), nullptr, Work::kQueued);
}

DeviceId gpu_holding(const void* address) {
  usable_gpus();
  cudaPointerAttributes attributes{};
  check_cuda(cudaPointerGetAttributes(&attributes, address));
  if (attributes.type != cudaMemoryTypeDevice && attributes.type != cudaMemoryTypeManaged) {
    throw std::invalid_argument("the GPU buffer is not in a GPU's memory");
  }
  return {attributes.device};
}

void release_unused_gpu_memory() {
  Gpus* gpus = Gpus::started;
  if (gpus == nullptr || Gpus::forked) return;
  for (const std::unique_ptr<GpuState>& state : gpus->states) {
    std::unique_lock lock(gpus->mutex);
    if (state == nullptr) continue;
    lock.unlock();
    state->pool.release_unused();
  }
}

}  // namespace parquetry
