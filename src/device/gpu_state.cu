#include <cuda.h>

#include <cstdlib>
#include <stdexcept>

#include "base/fork.hpp"
#include "base/long_wait.hpp"
#include "device/gpu.hpp"
#include "device/gpu_state.cuh"
#include "device/pinned_pool.cuh"

namespace parquetry {
namespace {

constexpr size_t kFirstSlab = size_t{32} << 20;
constexpr size_t kLargestSlab = size_t{512} << 20;

constexpr std::chrono::milliseconds kIdlePeriod{500};

/// How many CurrentGpus this thread has. They needn't end in the reverse order of their starts.
thread_local int scopes = 0;
thread_local CUstreamCaptureMode outer_capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

/// Its code is there only if the other kernels' is.
__global__ void probe() {}

/// Each allocation is the driver's own. Freeing one waits for all work on the GPU.
class DriverMemory final : public SlabSource, public Allocator, public ReleaseQueue::Gpu {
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
      long_wait([&] { check_cuda(cudaFree(slab.data())); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // CUDA has failed or shut down, and the memory went with it.
    }
  }

  void wait_for_all_work() noexcept override {
    try {
      if (uint8_t* byte = obtain(1)) return give_back({byte, 1});
      const CurrentGpu current(ordinal_);
      check_cuda(cudaDeviceSynchronize());
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // CUDA has failed or shut down, and runs nothing more.
    }
  }

  size_t free_bytes() noexcept override {
    try {
      return free_gpu_memory({ordinal_});
    } catch (const std::exception&) {
      return 0;
    }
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

struct MemoryInfo {
  size_t free = 0;
  size_t total = 0;
};

MemoryInfo memory_of(int ordinal) {
  const CurrentGpu current(ordinal);
  MemoryInfo info;
  check_cuda(cudaMemGetInfo(&info.free, &info.total));
  return info;
}

std::string why_cuda_failed(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "no NVIDIA driver is installed";
  std::string cause = cudaGetErrorString(status);
  if (status != cudaErrorInitializationError) return cause;
  return cause + " (as in a process that was forked from one that had used CUDA)";
}

/// The driver's calls that, unlike the runtime's, create no context.
struct Driver {
  template <class Function>
  static Function* find(const char* name) {
    constexpr unsigned kVersion = 12000;
    void* function = nullptr;
    check_cuda(cudaGetDriverEntryPointByVersion(name, &function, kVersion, cudaEnableDefault));
    if (function == nullptr) throw DeviceError(std::string("the CUDA driver lacks ") + name);
    return reinterpret_cast<Function*>(function);
  }

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define PQ_DRIVER_CALL(member, name) decltype(name)* member = find<decltype(name)>(#name)
  PQ_DRIVER_CALL(current_context, cuCtxGetCurrent);
  PQ_DRIVER_CALL(current_device, cuCtxGetDevice);
  PQ_DRIVER_CALL(retain_context, cuDevicePrimaryCtxRetain);
  PQ_DRIVER_CALL(push_context, cuCtxPushCurrent);
  PQ_DRIVER_CALL(pop_context, cuCtxPopCurrent);
  PQ_DRIVER_CALL(describe_pointer, cuPointerGetAttributes);
  PQ_DRIVER_CALL(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
#undef PQ_DRIVER_CALL
};

void check_driver(CUresult status) {
  // The two number their errors alike.
  check_cuda(static_cast<cudaError_t>(status));
}

/// Never destroyed, as results may be released while the process exits.
struct Gpus {
  static inline std::atomic<Gpus*> started = nullptr;
  static inline FirstProcess user;

  Gpus() {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess) {
      driver = std::make_unique<Driver>();
      states.resize(count);
      contexts = std::vector<std::atomic<CUcontext>>(count);
      // It runs before CUDA's own handlers, after which a pool's thread must not call it.
      std::atexit([] {
        for_each_used([](GpuState& gpu) {
          gpu.releases.stop_ticking();
          gpu.pool.stop_ticking();
          gpu.pinned->stop_ticking();
        });
      });
    } else {
      failure = why_cuda_failed(status);
      cudaGetLastError();
    }
    started = this;
  }

  static void for_each_used(void (*work)(GpuState&)) {
    Gpus* gpus = started;
    if (gpus == nullptr || !user.claim()) return;
    for (const std::unique_ptr<GpuState>& state : gpus->states) {
      std::unique_lock lock(gpus->mutex);
      if (state == nullptr) continue;
      lock.unlock();
      work(*state);
    }
  }

  CUcontext primary_context(int ordinal) {
    CUcontext context = contexts.at(ordinal);
    if (context == nullptr) {
      check_driver(driver->retain_context(&context, ordinal));
      contexts[ordinal] = context;
    }
    return context;
  }

  std::string failure;
  std::unique_ptr<Driver> driver;
  std::vector<std::atomic<CUcontext>> contexts;
  std::mutex mutex;
  std::vector<std::unique_ptr<GpuState>> states;
};

Gpus& usable_gpus() {
  const Gpus* known = Gpus::started;
  // A child has no GPU for the same reason as its parent, if that had none.
  if (!Gpus::user.claim() && (known == nullptr || known->failure.empty())) {
    throw DeviceError(
        "no GPU can be used: this process was forked from one that had used CUDA; start it with "
        "\"spawn\" instead, or read with device \"cpu\"");
  }
  if (known == nullptr) {
    [[maybe_unused]] static const Gpus* const made = new Gpus;
  }
  Gpus& gpus = *Gpus::started;
  if (!gpus.failure.empty()) throw DeviceError("no GPU can be used: " + gpus.failure);
  return gpus;
}

}  // namespace

CurrentGpu::CurrentGpu(int ordinal) {
  Gpus& gpus = usable_gpus();
  // Asking for the GPU of no context fails, which compute-sanitizer would report.
  CUcontext context = nullptr;
  gpus.driver->current_context(&context);
  CUdevice current = 0;
  if (context == nullptr || gpus.driver->current_device(&current) != CUDA_SUCCESS ||
      current != ordinal) {
    check_driver(gpus.driver->push_context(gpus.primary_context(ordinal)));
    pushed_ = true;
  }
  if (scopes++ != 0) return;
  outer_capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  gpus.driver->exchange_capture_mode(&outer_capture_mode);
}

CurrentGpu::~CurrentGpu() {
  const Driver& driver = *Gpus::started.load()->driver;
  if (--scopes == 0) driver.exchange_capture_mode(&outer_capture_mode);
  CUcontext popped = nullptr;
  if (pushed_) driver.pop_context(&popped);
}

uint8_t* PinnedMemory::bytes() {
  if (bytes_ == nullptr) {
    const std::lock_guard lock(making_);
    void* made = bytes_;
    if (made == nullptr) check_cuda(cudaHostAlloc(&made, size_, cudaHostAllocPortable));
    bytes_ = made;
  }
  return static_cast<uint8_t*>(bytes_.load());
}

cudaEvent_t LazyEvent::get() {
  if (event_ == nullptr) {
    cudaEvent_t made = nullptr;
    check_cuda(cudaEventCreateWithFlags(&made, cudaEventDisableTiming));
    event_ = made;
  }
  return event_;
}

cudaStream_t LazyStream::get() {
  if (stream_ == nullptr) {
    cudaStream_t made = nullptr;
    int highest = 0;
    check_cuda(cudaDeviceGetStreamPriorityRange(nullptr, &highest));
    check_cuda(cudaStreamCreateWithPriority(&made, cudaStreamNonBlocking, highest));
    stream_ = made;
  }
  return stream_;
}

GpuState::GpuState(int ordinal, size_t total_bytes)
    : ordinal(ordinal),
      pool(std::make_unique<DriverMemory>(ordinal),
           {kFirstSlab, kLargestSlab, total_bytes / 4,
            Pool::Sharing{total_bytes / 32, 2 * kFirstSlab, kIdlePeriod}}),
      driver(std::make_unique<DriverMemory>(ordinal)),
      releases(*driver, total_bytes / 32, kIdlePeriod),
      pinned(make_pinned_pool(ordinal)) {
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
    state = std::make_unique<GpuState>(id.ordinal, memory_of(id.ordinal).total);
  } catch (const DeviceError& error) {
    throw DeviceError(id.name() + " can't be used: " + error.what());
  }
  return *state;
}

std::shared_ptr<Account> open_gpu_account(GpuState& gpu) {
  if (pooling_enabled()) return open_account(gpu.pool, &gpu.releases);
  return open_account(std::make_shared<DriverMemory>(gpu.ordinal), nullptr, &gpu.releases);
}

DeviceId gpu_holding(const void* address) {
  unsigned type = 0;
  int ordinal = 0;
  std::array asked = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 2> answers = {&type, &ordinal};
  check_driver(usable_gpus().driver->describe_pointer(asked.size(), asked.data(), answers.data(),
                                                      reinterpret_cast<CUdeviceptr>(address)));
  if (type != CU_MEMORYTYPE_DEVICE && type != CU_MEMORYTYPE_UNIFIED) {
    throw std::invalid_argument("the GPU buffer is not in a GPU's memory");
  }
  return {ordinal};
}

int gpu_count() { return static_cast<int>(usable_gpus().states.size()); }

size_t free_gpu_memory(DeviceId gpu) { return memory_of(gpu.ordinal).free; }

std::shared_ptr<CUstream_st> borrow_stream(DeviceId gpu) {
  const CurrentGpu current(gpu.ordinal);
  const std::shared_ptr<LazyStream> stream = gpu_state(gpu.ordinal).streams.try_acquire();
  if (stream == nullptr) return nullptr;
  return {stream, stream->get()};
}

void* completed_event(DeviceId gpu) { return &gpu_state(gpu.ordinal).completed; }

void release_unused_gpu_memory() {
  Gpus::for_each_used([](GpuState& gpu) {
    gpu.releases.reset();
    gpu.pool.release_unused();
    gpu.pinned->release_unused();
  });
}

}  // namespace parquetry
