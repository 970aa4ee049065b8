// A line on standard error that shows how far long work has come. Only a terminal gets it.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace parquetry::cli {

class Progress {
 public:
  struct State {
    /// A few words, with no text from a file or a user.
    std::string note;
    /// From 0 to 1, if it is known.
    std::optional<double> share;
  };

  /// `state` is called only when the line is drawn, which short work never sees.
  explicit Progress(std::function<State()> state);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Draws the line if it is due. Any thread may call it, however often.
  void tick();

 private:
  using Clock = std::chrono::steady_clock;

  void draw_if_due();

  std::function<State()> state_;
  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point due_;
  /// Not a mutex, as `state` may itself come to a tick.
  std::atomic_flag drawing_;
};

/// Makes way for other text on the terminal.
void erase_progress();

}  // namespace parquetry::cli
