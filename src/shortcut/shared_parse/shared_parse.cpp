#include <fmt/format.h>

#include <set>

#include "shortcut/shared_parse/paused_front_end.h"
#include "support/error.h"

namespace cubake {
namespace {

// Whatever has a name that is made from the file's, on both sides of the cut.
constexpr std::string_view kTestSource = R"(# 1 "{0}" 2
# 1 "{0}.h" 1
namespace {{ struct Shared {{ int n; }}; static __attribute__((device)) int counter; }}
template <typename T> inline T twice(T value) {{ return value + value; }}
# 2 "{0}" 2
namespace {{ __attribute__((global)) void kernel(Shared shared) {{ counter = twice(shared.n); }} }}
const char* launch() {{ kernel<<<1, 1>>>(Shared()); return __builtin_FILE(); }}
)";

std::string everything_from(const Step& step, const Outcome& outcome) {
  if (!outcome.status.ok()) throw Error("this cudafe++ failed its self-test");
  std::string all = outcome.out + outcome.err;
  for (const std::string& name : step.outputs) {
    const std::string path = join_path(step.work_folder, name);
    all += read_file(path);
    remove_tree(path);
  }
  return all;
}

// Runs a small file both ways. It begins as `real` does, with what nvcc puts before every file.
void test_front_end(SharingStep& current, const PreprocessedText& real) {
  const TemporaryFolder work(current.setup.scratch, "test-");
  const TemporaryFolder shared(current.setup.scratch, "test-");
  const Step step = in_work_folder(current.step, work.path());
  const PreprocessedText text(std::string(real.text().substr(0, real.end_of({0}))) +
                              fmt::format(kTestSource, real.source()));
  write_file(step.command.argv.back(), text.text());
  const Outcome plain = current.setup.plain.run(step, current.context).outcome;
  add_usage(current.usage, plain.usage);
  const std::string expected = everything_from(step, plain);

  const std::string start = text.start({1}, PausedFrontEnd::source_name());
  PausedFrontEnd paused(step, start, shared, current.context);
  const Outcome forked =
      paused.resume(step, text.source(), start + text.rest({1}), current.context);
  add_usage(current.usage, paused.usage());
  add_usage(current.usage, forked.usage);
  if (everything_from(step, forked) != expected) throw Error("this cudafe++ failed its self-test");
}

class FrontEndFile : public SharingFile {
 public:
  FrontEndFile(SharingStep& current, std::unique_ptr<PreprocessedText> text,
               std::function<void(const PreprocessedText&)> test)
      : current_(current), text_(std::move(text)), test_(std::move(test)) {}

  const PreprocessedText& text() const override { return *text_; }

  std::unique_ptr<ParsedStart> parse_start(size_t count, const Words& /*late*/,
                                           const TemporaryFolder& folder) override {
    test_(*text_);
    const std::string start = text_->start(place_of(count), PausedFrontEnd::source_name());
    auto paused = std::make_unique<PausedFrontEnd>(current_.step, start, folder, current_.context);
    add_usage(current_.usage, paused->usage());
    paused->count = count;
    paused->digest = digest_of(start);
    return paused;
  }

  std::optional<StepResult> finish(ParsedStart& start) override {
    std::string whole = text_->start(place_of(start.count), PausedFrontEnd::source_name());
    if (digest_of(whole) != start.digest) return std::nullopt;
    whole += text_->rest(place_of(start.count));
    return StepResult{dynamic_cast<PausedFrontEnd&>(start).resume(current_.step, text_->source(),
                                                                  whole, current_.context)};
  }

 private:
  const PreprocessedText::Place& place_of(size_t count) const {
    return current_.member.preamble[count - 1].place;
  }

  SharingStep& current_;
  std::unique_ptr<PreprocessedText> text_;
  std::function<void(const PreprocessedText&)> test_;
};

class FrontEndForking : public Method {
 public:
  std::string name() const override { return "shared-parse"; }
  double making_cost() const override { return 1; }
  double share_left() const override { return 0.45; }
  Words fixed_arguments(const Step& step) const override {
    return PausedFrontEnd::fixed_flags(step) + Words{step.command.argv.back()};
  }

  std::optional<Member> describe(const Plan& plan, const Step& step) const override {
    std::optional<Member> member =
        describe_cuda_step(plan, step, PausedFrontEnd::fixed_flags(step));
    return member && member->text_path == step.command.argv.back() ? member : std::nullopt;
  }

  std::unique_ptr<SharingFile> open(SharingStep& current) override {
    auto text = std::make_unique<PreprocessedText>(read_file(current.member.text_path));
    const auto test = [this, &current](const PreprocessedText& real) { test_once(current, real); };
    return std::make_unique<FrontEndFile>(current, std::move(text), test);
  }

 private:
  void test_once(SharingStep& current, const PreprocessedText& real) {
    std::unique_lock lock(mutex_);
    if (passed_.contains(current.step.command.program)) return;
    lock.unlock();
    test_front_end(current, real);
    lock.lock();
    passed_.insert(current.step.command.program);
  }

  std::mutex mutex_;
  std::set<std::string> passed_;
};

}  // namespace

std::unique_ptr<Sharing> share_front_ends(const SharingSetup& setup) {
  return share_by(std::make_unique<FrontEndForking>(), setup);
}

}  // namespace cubake
