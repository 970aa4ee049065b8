#include "device/checkpoint.hpp"

#include <utility>

namespace parquetry {
namespace {

thread_local CheckpointScope* innermost = nullptr;

}  // namespace

void checkpoint() {
  if (innermost != nullptr) innermost->check();
}

CheckpointScope::CheckpointScope(const std::function<void()>& check)
    : check_(check), outer_(std::exchange(innermost, this)) {}

CheckpointScope::~CheckpointScope() { innermost = outer_; }

void CheckpointScope::check() {
  if (!check_) return;
  if (!thrown_) {
    innermost = nullptr;  // It may use parquetry itself.
    try {
      check_();
    } catch (...) {
      thrown_ = std::current_exception();
    }
    innermost = this;
  }
  if (thrown_) throw Interruption{};
}

void CheckpointScope::pass_on() const {
  if (thrown_) std::rethrow_exception(thrown_);
}

}  // namespace parquetry
