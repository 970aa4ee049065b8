// What both devices do alike: keeping the read's account and its profile.
#pragma once

#include "device/account.hpp"

namespace parquetry {

class ProfiledDevice : public Device {
 public:
  /// The derived class has waited for its work by now.
  ~ProfiledDevice() override { account_->close(); }

  Memory allocate(size_t bytes) final;
  void step(const char* name, const std::function<void()>& work) override;

 protected:
  ProfiledDevice(DeviceId id, const ReadOptions& options, std::shared_ptr<Account> account);

  [[nodiscard]] Account& account() const { return *account_; }

 private:
  std::shared_ptr<Account> account_;
  ReadProfile* profile_;
  /// The milliseconds that the finished steps have been charged, all together.
  double charged_ = 0;
};

}  // namespace parquetry
