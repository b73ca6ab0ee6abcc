#include "executor/split_job.h"

#include "compiler/read_compile.h"

namespace cubake {

SplitJob::SplitJob(BuildContext& build, const Compile& compile, const std::vector<Command>& sources,
                   const Caller& caller, OnEnd on_end)
    : folder_(build.executor.setup().scratch, "o"),
      on_end_(std::move(on_end)),
      stops_at_failure_(compile.compiler->traits.splits_into_steps) {
  const SplitLink parts =
      compile.defers_kernels
          ? compile.compiler->split_link(compile, folder_.path()).value_or(SplitLink{})
          : SplitLink{sources};
  link_ = parts.link;
  // The caller knows only the whole command, so it cannot run a part itself.
  const Caller without_loans{
      .umask = caller.umask, .group = caller.group, .descriptor_limit = caller.descriptor_limit};
  for (const Command& command : parts.compiles) {
    Compile part = read_compile(command);
    part.defers_kernels = compile.defers_kernels && part.handling == Handling::kPlanned;
    const size_t index = jobs_.size();
    jobs_.push_back(std::make_shared<Job>(build, std::move(part)));
    jobs_.back()->request(without_loans, [this, index](Job& job, std::optional<Outcome> outcome) {
      needs_caller_ |= job.record().end == CommandEnd::kCancelled;
      end_part(index, std::move(outcome).value_or(Outcome{{1}}));
    });
  }
  for (const auto& job : jobs_) job->start();
}

void SplitJob::cancel() {
  for (const auto& job : jobs_) job->cancel();
}

// nvcc stops at the first source that fails, and gcc goes on.
void SplitJob::end_part(size_t index, Outcome outcome) {
  outcomes_[index] = std::move(outcome);
  if (outcomes_.size() < jobs_.size()) return;
  if (needs_caller_) return on_end_(std::nullopt);
  Outcome total;
  for (const auto& [number, part] : outcomes_) {
    if (!total.status.ok() && stops_at_failure_) break;
    total = {total.status.ok() ? part.status : total.status, total.out + part.out,
             total.err + part.err};
  }
  on_end_(std::move(total));
}

}  // namespace cubake
