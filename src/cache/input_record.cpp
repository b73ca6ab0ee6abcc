#include "cache/input_record.h"

#include <limits>

#include "cache/conditions.h"
#include "cache/fields.h"
#include "compiler/compiler.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

// An input record is a program, settings, one of these, and then conditions or the reason for none.
constexpr std::string_view kSucceeded = "succeeded";
constexpr std::string_view kFailed = "failed";
constexpr std::string_view kRefused = "refused";

std::string path_of_receipt(const Compile& compile) {
  return join_path(compile.original.cwd, compile.object) + ".receipt";
}

std::string settings_of(const Compile& compile, const Settings& settings) {
  return settings_behind_result(settings, compile.compiler->traits.targets_gpus && !compile.links);
}

}  // namespace

std::string settings_behind_result(const Settings& settings, bool is_cuda) {
  return (settings.exact_paths ? "exact paths;" : ";") + (is_cuda ? settings.arch : "") +
         (is_cuda && settings.lazy ? ";lazy" : "") +
         (settings.base_dir.empty() ? "" : ";" + settings.base_dir);
}

void InputRecordFile::write(const Accesses& accesses, std::optional<std::int64_t> started_ns,
                            bool failed) const {
  const std::string folder = compile.original.env.get(kInputRecordsVariable);
  if (folder.empty() || !is_inside(path_of_receipt(compile), folder)) return;
  const auto write = [&](std::string_view verdict, std::string_view text) {
    std::string bytes;
    append_field(bytes, compile.original.program);
    append_field(bytes, settings_of(compile, settings));
    append_field(bytes, verdict);
    append_field(bytes, text);
    write_file_atomically(path_of_receipt(compile), bytes);
  };
  try {
    try {
      const StableNames real_names({}, kStableWorkFolder);
      const std::int64_t start = started_ns.value_or(std::numeric_limits<std::int64_t>::max());
      write(failed ? kFailed : kSucceeded,
            Conditions(compile, digests, real_names).record(accesses, start));
    } catch (const Error& error) {
      write(kRefused, error.what());
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): having none says as much.
  }
}

InputRecord InputRecordFile::read() const {
  const std::string bytes = try_read_file(path_of_receipt(compile)).value_or("");
  const std::vector<std::string_view> fields = read_fields(bytes, 4);
  // If the command is a wrapper without a compiler's name, the engine sees only the programs that
  // the wrapper runs.
  if (fields.empty() || fields[0] != compile.original.program) {
    throw Error("what " + compile.original.program + " reads could not be watched");
  }
  if (fields[1] != settings_of(compile, settings)) {
    throw Error("the launch above it has other settings");
  }
  if (fields[2] == kRefused) throw Error(std::string(fields[3]));
  const StableNames real_names({}, kStableWorkFolder);
  InputRecord input_record{.failed = fields[2] == kFailed};
  const auto broken =
      Conditions(compile, digests, real_names).first_broken(fields[3], input_record.accesses);
  if (broken) throw Error(*broken);
  return input_record;
}

}  // namespace cubake
