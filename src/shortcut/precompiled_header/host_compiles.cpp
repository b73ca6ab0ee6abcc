// nvcc's host compile reads what cudafe++ wrote: one text, with every header's code in it. Its
// start is cut off and precompiled.

#include <utility>

#include "shortcut/preamble/cuts.h"
#include "shortcut/precompiled_header/precompiled_header.h"
#include "shortcut/precompiled_header/unnamed_namespaces.h"
#include "support/error.h"

namespace cubake {
namespace {

std::string input_of(const Step& step) { return join_path(step.work_folder, step.inputs.front()); }

// These name the file or its folder, and count only once code is generated.
Words shared_flags(Words flags, const Step& step) {
  std::erase_if(flags, [&](const std::string& flag) {
    return flag.starts_with("-frandom-seed=") || contains(flag, step.work_folder);
  });
  return flags;
}

class HostFile : public SharingFile {
 public:
  HostFile(SharingStep& current, std::unique_ptr<PreprocessedText> text)
      : current_(current),
        preprocessed_(std::move(text)),
        line_(read_compile_line(current.step.command, input_of(current.step))
                  .value_or(CompileLine{})),
        text_(read_file(input_of(current.step))),
        own_namespace_(own_namespace(text_)) {}

  const PreprocessedText& text() const override { return *preprocessed_; }

  std::unique_ptr<ParsedStart> parse_start(size_t count, const Words& /*late*/,
                                           const TemporaryFolder& folder) override {
    const TextCheck check = shorten_to_pass(count);
    const std::string start = common_start();
    const PrecompiledHeader::Recipe recipe{shared_flags(line_.flags, current_.step), "c++", start,
                                           start, check};
    if (current_.wants_only_kept && !PrecompiledHeader::is_kept(recipe, current_)) return nullptr;
    auto header = std::make_unique<PrecompiledHeader>(recipe, folder, current_);
    header->count = count;
    header->digest = digest_of(start);
    return header;
  }

  std::optional<StepResult> finish(ParsedStart& start) override {
    if (!cut_after(start.count) || digest_of(common_start()) != start.digest) return std::nullopt;
    const auto& header = dynamic_cast<const PrecompiledHeader&>(start);
    header.check_rest(rest_);
    if (const auto refusal = check_unnamed_namespaces(dropping::Tokens(rest_), ""))
      throw StartMismatch("it has " + refusal->what);
    // The input's base name goes into symbols, so it stays.
    const TemporaryFolder own(current_.step.work_folder, "rest-");
    const std::string input = own / current_.step.inputs.front();
    const std::string aliases =
        own_namespace_.empty() ? "" : namespace_aliases(start_, own_namespace_);
    write_file(input, aliases + std::string(rest_));
    const Words argv =
        line_.flags + Words{"-iquote", current_.step.work_folder, "-x", "c++", input};
    if (aliases.empty()) return header.compile(argv + Words{"-c", "-o", line_.object}, current_);

    const std::string assembly = own / "host.s";
    std::optional<StepResult> result = header.compile(argv + Words{"-S", "-o", assembly}, current_);
    if (result && result->outcome.status.ok()) assemble(assembly, *result);
    return result;
  }

 private:
  // Lowers `count` to leave out the items that a check refuses, and cuts there.
  TextCheck shorten_to_pass(size_t& count) {
    Refusal last{std::string::npos, "an unnamed namespace that it reopens"};
    for (; count > 0 && text().end_of(current_.member.preamble[count - 1].place) >= kSmallestStart;
         --count) {
      if (!cut_after(count) || start_.size() > last.offset) continue;
      TextCheck check(start_, false);
      const std::optional<Refusal> refusal =
          check.refusal() ? check.refusal()
                          : check_unnamed_namespaces(dropping::Tokens(start_), own_namespace_);
      if (!refusal) return check;
      last = *refusal;
      current_.context.explain(current_.shortcut, "the start ends before " + last.what);
    }
    throw Error("the shared headers have " + last.what);
  }

  bool cut_after(size_t count) {
    const size_t cut = cut_in_host_text(text_, text(), current_.member.preamble[count - 1].place);
    if (cut == 0) return false;
    // The first line names the source.
    start_ = std::string_view(text_).substr(0, cut).substr(text_.find('\n') + 1);
    rest_ = std::string_view(text_).substr(cut);
    return own_namespace_.empty() || !share_a_namespace(start_, rest_, own_namespace_);
  }

  std::string common_start() const {
    std::string start = "# 1 \"<nvcc>\"\n";
    start += own_namespace_.empty() ? std::string(start_)
                                    : replace_all(start_, own_namespace_, kCommonNamespace);
    return start += '\n';
  }

  void assemble(const std::string& assembly, StepResult& result) {
    add_usage(current_.usage, std::exchange(result.outcome.usage, {}));
    write_file(assembly, with_own_namespace(read_file(assembly), own_namespace_));
    const StepResult assembled = current_.run_extra(
        line_.flags + Words{"-c", "-x", "assembler", assembly, "-o", line_.object},
        "the assembler fails");
    result.outcome.err += assembled.outcome.err;
    if (!assembled.accesses) result.accesses.reset();
    if (result.accesses) result.accesses->merge(*assembled.accesses);
  }

  SharingStep& current_;
  std::unique_ptr<PreprocessedText> preprocessed_;
  CompileLine line_;
  std::string text_;
  std::string own_namespace_;
  std::string_view start_;
  std::string_view rest_;
};

class HostPrecompiling : public Method {
 public:
  std::string name() const override { return "precompiled-header"; }
  double making_cost() const override { return kPrecompilingCost; }
  double share_left() const override { return 0.45; }
  bool can_keep(const Step& /*step*/) const override { return true; }

  std::optional<Member> describe(const Plan& plan, const Step& step) const override {
    const std::optional<CompileLine> line = read_compile_line(step.command, input_of(step));
    if (!line) return std::nullopt;
    Words options;
    const Words others = take_options(shared_flags(line->flags, step), options);
    // Nothing in the start is an #include, so folders may differ.
    std::erase_if(options, [](const std::string& option) { return option.starts_with("-I"); });
    return describe_cuda_step(plan, step, others + options);
  }

  std::unique_ptr<SharingFile> open(SharingStep& current) override {
    auto text = std::make_unique<PreprocessedText>(read_file(current.member.text_path));
    if (text->is_from_clang()) {
      current.decline("the host compiler is clang");
      return nullptr;
    }
    return std::make_unique<HostFile>(current, std::move(text));
  }
};

}  // namespace

std::unique_ptr<Sharing> share_host_compiles(const SharingSetup& setup) {
  return share_by(std::make_unique<HostPrecompiling>(), setup);
}

}  // namespace cubake
