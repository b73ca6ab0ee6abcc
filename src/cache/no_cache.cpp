#include "cache/no_cache.h"

namespace cubake {
namespace {

class UncachedCompile : public CachedCompile {
 public:
  explicit UncachedCompile(std::string reason) : reason_(std::move(reason)) {}

  std::optional<StepResult> restore() override { return std::nullopt; }
  std::string miss_reason() const override { return reason_; }
  Plan stabilise(Plan plan) override { return plan; }
  StepResult run_step(const Step& step, Runner& inner, StepContext& context) override {
    return inner.run(step, context);
  }
  std::string with_real_paths(std::string depfile) const override { return depfile; }
  std::string store(const StepResult&) override { return ""; }

 private:
  std::string reason_;
};

class NoCache : public Cache {
 public:
  NoCache(std::string reason, bool is_problem)
      : reason_(std::move(reason)), is_problem_(is_problem) {}

  void look_ahead(const Compile&) override {}
  std::unique_ptr<CachedCompile> begin(const Compile&, const std::string&) override {
    return std::make_unique<UncachedCompile>(reason_);
  }
  StepResult run_link(const Link& link, Runner& watching, StepContext& context) override {
    context.explain("cache", "not used: " + reason_);
    return watching.run(link.step, context);
  }
  std::string write_problem() const override { return is_problem_ ? reason_ : ""; }

 private:
  std::string reason_;
  bool is_problem_;
};

}  // namespace

std::unique_ptr<Cache> make_no_cache(std::string reason, bool is_problem) {
  return std::make_unique<NoCache>(std::move(reason), is_problem);
}

}  // namespace cubake
