#include "shortcut/huge_pages/huge_pages.h"

#include "shortcut/shortcuts.h"
#include "support/files.h"
#include "support/preloading.h"

namespace cubake {
namespace {

bool kernel_has_huge_pages() {
  const auto modes = try_read_file("/sys/kernel/mm/transparent_hugepage/enabled");
  return modes && !contains(*modes, "[never]");
}

class HugePageRunner : public Runner {
 public:
  HugePageRunner(Runner& inner, bool enabled) : inner_(inner), enabled_(enabled) {}

  StepResult run(const Step& step, StepContext& context) override {
    if (!enabled_ || step.kind == StepKind::kWhole || step.kind == StepKind::kBundle) {
      return inner_.run(step, context);
    }
    Step tuned = step;
    tuned.command.env = with_huge_pages(step.command.env);
    if (context.is_debugging()) {
      const bool is_tuned = tuned.command.env.entries() != step.command.env.entries();
      context.explain(
          "huge-pages",
          is_tuned ? "taken" : "not taken: the kernel has none, or cubake's library is missing");
    }
    return inner_.run(tuned, context);
  }

 private:
  Runner& inner_;
  const bool enabled_;
};

}  // namespace

Environment with_huge_pages(const Environment& env) {
  static const bool available = kernel_has_huge_pages();
  static const PreloadedLibrary library("libcubake-huge-pages.so");
  if (!available || !library.is_installed()) return env;
  // The tunable is for malloc, and the library for what a tool maps by itself. The user's own
  // tunables come last, and so win.
  const std::string own = env.get("GLIBC_TUNABLES");
  return library.added_to(env).with("GLIBC_TUNABLES",
                                    "glibc.malloc.hugetlb=1" + (own.empty() ? "" : ':' + own));
}

std::unique_ptr<Runner> make_huge_page_runner(Runner& inner, const Settings& settings) {
  return std::make_unique<HugePageRunner>(inner, settings.shortcuts);
}

}  // namespace cubake
