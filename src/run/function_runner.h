#pragma once

#include <functional>
#include <utility>

#include "run/runner.h"

namespace cubake {

class FunctionRunner : public Runner {
 public:
  using Function = std::function<StepResult(const Step&, StepContext&)>;
  explicit FunctionRunner(Function function) : function_(std::move(function)) {}
  StepResult run(const Step& step, StepContext& context) override {
    return function_(step, context);
  }

 private:
  const Function function_;
};

}  // namespace cubake
