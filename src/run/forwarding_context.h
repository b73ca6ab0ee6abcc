#pragma once

#include "run/runner.h"

namespace cubake {

/// A base for contexts that add one thing to another context. It passes on all but `run_part`.
class ForwardingContext : public StepContext {
 public:
  explicit ForwardingContext(StepContext& inner) : inner_(inner) {}

  void set_process_group(pid_t group) override { inner_.set_process_group(group); }
  bool stopped() const override { return inner_.stopped(); }
  void wait_without_slot(const std::function<bool()>& ready) override {
    inner_.wait_without_slot(ready);
  }
  void try_remotely(const RemoteRun& run) override { inner_.try_remotely(run); }
  void explain(std::string_view topic, std::string_view decision) override {
    inner_.explain(topic, decision);
  }

 private:
  StepContext& inner_;
};

}  // namespace cubake
