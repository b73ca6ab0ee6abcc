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
void test_front_end(StepInHand& hand, const PreprocessedText& real) {
  const TemporaryFolder work(hand.setup.scratch, "test-");
  const TemporaryFolder shared(hand.setup.scratch, "test-");
  Step step = hand.step;
  step.work_folder = work.path();
  for (std::string& word : step.command.argv) {
    word = replace_all(word, hand.step.work_folder, work.path());
  }
  const PreprocessedText text(std::string(real.text().substr(0, real.end_of({0}))) +
                              fmt::format(kTestSource, real.source()));
  write_file(step.command.argv.back(), text.text());
  const Outcome plain = hand.setup.plain.run(step, hand.context).outcome;
  add_usage(hand.usage, plain.usage);
  const std::string expected = everything_from(step, plain);

  const std::string start = text.start({1}, PausedFrontEnd::source_name());
  PausedFrontEnd paused(step, start, shared, hand.context);
  const Outcome forked = paused.resume(step, text.source(), start + text.rest({1}), hand.context);
  add_usage(hand.usage, paused.usage());
  add_usage(hand.usage, forked.usage);
  if (everything_from(step, forked) != expected) throw Error("this cudafe++ failed its self-test");
}

class FrontEndFile : public SharingFile {
 public:
  FrontEndFile(StepInHand& hand, std::unique_ptr<PreprocessedText> text,
               std::function<void(const PreprocessedText&)> test)
      : hand_(hand), text_(std::move(text)), test_(std::move(test)) {}

  const PreprocessedText& text() const override { return *text_; }

  std::unique_ptr<ParsedStart> parse_start(size_t count, const Words& /*late*/,
                                           const TemporaryFolder& folder) override {
    test_(*text_);
    const std::string start = text_->start(place_of(count), PausedFrontEnd::source_name());
    auto paused = std::make_unique<PausedFrontEnd>(hand_.step, start, folder, hand_.context);
    add_usage(hand_.usage, paused->usage());
    paused->count = count;
    paused->digest = digest_of(start);
    return paused;
  }

  std::optional<StepResult> finish(ParsedStart& start) override {
    std::string whole = text_->start(place_of(start.count), PausedFrontEnd::source_name());
    if (digest_of(whole) != start.digest) return std::nullopt;
    whole += text_->rest(place_of(start.count));
    return StepResult{dynamic_cast<PausedFrontEnd&>(start).resume(hand_.step, text_->source(),
                                                                  whole, hand_.context)};
  }

 private:
  const PreprocessedText::Place& place_of(size_t count) const {
    return hand_.member.opening[count - 1].place;
  }

  StepInHand& hand_;
  std::unique_ptr<PreprocessedText> text_;
  std::function<void(const PreprocessedText&)> test_;
};

class FrontEndForking : public Method {
 public:
  std::string name() const override { return "shared-parse"; }
  double making_cost() const override { return 1; }
  Words fixed_arguments(const Step& step) const override {
    return PausedFrontEnd::fixed_flags(step);
  }

  std::optional<Member> describe(const Plan& plan, const Step& step) const override {
    std::optional<Member> member =
        describe_cuda_step(plan, step, PausedFrontEnd::fixed_flags(step));
    return member && member->text_path == step.command.argv.back() ? member : std::nullopt;
  }

  std::unique_ptr<SharingFile> open(StepInHand& hand, size_t /*count*/) override {
    std::unique_ptr<PreprocessedText> text = read_heavy_text(hand.member);
    if (!text) return nullptr;
    const auto test = [this, &hand](const PreprocessedText& real) { test_once(hand, real); };
    return std::make_unique<FrontEndFile>(hand, std::move(text), test);
  }

 private:
  void test_once(StepInHand& hand, const PreprocessedText& real) {
    std::unique_lock lock(mutex_);
    if (passed_.contains(hand.step.command.program)) return;
    lock.unlock();
    test_front_end(hand, real);
    lock.lock();
    passed_.insert(hand.step.command.program);
  }

  std::mutex mutex_;
  std::set<std::string> passed_;
};

}  // namespace

std::unique_ptr<Sharing> share_front_ends(const SharingSetup& setup) {
  return share_by(std::make_unique<FrontEndForking>(), setup);
}

}  // namespace cubake
