#include "executor/split_job.h"

#include "compiler/read_compile.h"
#include "support/files.h"

namespace cubake {
namespace {

// gcc gives the name that it was called by, and some versions of clang give their own.
bool is_drivers_message(std::string_view line, const Command& command) {
  const std::string text = strip_escapes(line);
  const std::string_view speaker = std::string_view(text).substr(0, text.find(": "));
  return text.starts_with("nvcc warning") || speaker == base_name(command.argv.front()) ||
         speaker == "clang" ||
         (speaker.starts_with("clang-") && parse_number<unsigned>(speaker.substr(6)));
}

// A driver speaks of its options first, and once, however many sources it has.
std::string without_repeated_messages(std::string_view text, std::string_view earlier,
                                      const Command& command) {
  while (true) {
    const std::string_view line = text.substr(0, text.find('\n') + 1);
    if (line.empty() || !is_drivers_message(line, command) || !contains(earlier, line)) break;
    text.remove_prefix(line.size());
  }
  return std::string(text);
}

}  // namespace

SplitJob::SplitJob(BuildContext& build, const Compile& compile, const std::vector<Command>& sources,
                   const Caller& caller, OnEnd on_end)
    : build_(build),
      folder_(build.executor.setup().scratch, "o"),
      on_end_(std::move(on_end)),
      stops_at_failure_(compile.compiler->traits.splits_into_steps),
      defers_kernels_(compile.defers_kernels),
      // The caller knows only the whole command, so it cannot run a part itself.
      caller_{.umask = caller.umask,
              .group = caller.group,
              .descriptor_limit = caller.descriptor_limit},
      parts_(compile.defers_kernels
                 ? compile.compiler->split_link(compile, folder_.path()).value_or(SplitLink{})
                 : SplitLink{sources}) {
  // A source may embed an earlier one's object, except under `--lazy`, where those are private.
  const size_t count = defers_kernels_ ? parts_.compiles.size() : 1;
  while (jobs_.size() < count) add_part();
  for (size_t i = 0; i < count; ++i) jobs_[i]->start();
}

void SplitJob::add_part() {
  const size_t index = jobs_.size();
  Compile part = read_compile(parts_.compiles.at(index));
  part.defers_kernels = defers_kernels_ && part.handling == Handling::kPlanned;
  jobs_.push_back(std::make_shared<Job>(build_, std::move(part)));
  jobs_.back()->request(caller_, [this, index](Job& job, std::optional<Outcome> outcome) {
    needs_caller_ |= job.record().end == CommandEnd::kCancelled;
    end_part(index, std::move(outcome).value_or(Outcome{{1}}));
  });
}

void SplitJob::cancel() {
  for (const auto& job : jobs_) job->cancel();
}

// nvcc stops at the first source that fails, and gcc goes on.
void SplitJob::end_part(size_t index, Outcome outcome) {
  const bool stops =
      needs_caller_ || outcome.status.signal != 0 || (stops_at_failure_ && !outcome.status.ok());
  const bool goes_on = !stops && jobs_.size() < parts_.compiles.size();
  outcomes_[index] = std::move(outcome);
  if (goes_on) {
    add_part();
    return jobs_.back()->start();
  }
  if (outcomes_.size() < jobs_.size()) return;
  if (needs_caller_) return on_end_(std::nullopt);
  Outcome total;
  for (const auto& [number, part] : outcomes_) {
    if (!total.status.ok() && stops_at_failure_) break;
    total = {total.status.ok() ? part.status : total.status, total.out + part.out,
             total.err + without_repeated_messages(part.err, total.err, parts_.compiles[number])};
  }
  on_end_(std::move(total));
}

}  // namespace cubake
