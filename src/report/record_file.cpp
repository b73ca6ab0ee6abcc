#include "report/record_file.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/files.h"
#include "support/redact.h"
#include "system/private_files.h"

namespace cubake {
namespace {

using nlohmann::json;

constexpr int kRecordVersion = 1;
constexpr Bytes kLargestRecord = 256 * kMiB;

constexpr std::array<std::string_view, 6> kCommandEnds = {"running",        "built",  "cached",
                                                          "passed_through", "failed", "cancelled"};
constexpr std::array<std::string_view, 6> kStepEnds = {"running", "ran",    "cached",
                                                       "retried", "failed", "cancelled"};

// Each type lists its fields once, for writing and for reading.
template <typename Type, typename Visit>
void for_each_field(Type& value, Visit&& field) {
  using Plain = std::remove_const_t<Type>;
  if constexpr (std::is_same_v<Plain, ExitStatus>) {
    field("code", value.code);
    field("signal", value.signal);
  } else if constexpr (std::is_same_v<Plain, CommandRecord>) {
    field("source", value.source);
    field("is_compile", value.is_compile);
    field("is_cuda", value.is_cuda);
    field("arrived", value.arrived);
    field("requested", value.requested);
    field("ended", value.ended);
    field("group", value.group);
    field("end", value.end);
    field("reason", value.reason);
    field("restarted", value.restarted);
    field("argv", value.argv);
    field("cwd", value.cwd);
    field("status", value.status);
    field("output", value.output);
  } else if constexpr (std::is_same_v<Plain, StepRecord>) {
    field("command", value.command);
    field("after", value.after);
    field("tool", value.tool);
    field("target", value.target);
    field("started", value.started);
    field("ended", value.ended);
    field("waited", value.waited);
    field("resumed", value.resumed);
    field("paused", value.paused);
    field("cpu", value.usage.cpu);
    field("peak_memory", value.usage.peak_memory);
    field("end", value.end);
    field("node", value.node);
    field("travel", value.travel);
    field("shortcuts", value.shortcuts);
    field("note", value.note);
  } else if constexpr (std::is_same_v<Plain, MemorySample>) {
    field("time", value.time);
    field("used", value.used);
    field("budget", value.budget);
  } else if constexpr (std::is_same_v<Plain, HeaderCost>) {
    field("path", value.path);
    field("bytes", value.bytes);
    field("files", value.files);
  } else if constexpr (std::is_same_v<Plain, KernelResources>) {
    field("name", value.name);
    field("target", value.target);
    field("registers", value.registers);
    field("spills", value.spills);
    field("stack", value.stack);
    field("shared", value.shared);
  } else if constexpr (std::is_same_v<Plain, KernelRecord>) {
    field("source", value.source);
    field("now", value.now);
    field("before", value.before);
  } else {
    field("argv", value.argv);
    field("cwd", value.cwd);
    field("unix_time", value.unix_time);
    field("jobs", value.jobs);
    field("cpus", value.cpus);
    field("wall", value.wall);
    field("cpu", value.cpu);
    field("peak_memory", value.peak_memory);
    field("status", value.status);
    field("commands", value.commands);
    field("steps", value.steps);
    field("memory", value.memory);
    field("headers", value.headers);
    field("kernels", value.kernels);
    field("earlier_kernels", value.earlier_kernels);
    field("notes", value.notes);
  }
}

template <typename Type>
constexpr bool kIsList = false;
template <typename Item>
constexpr bool kIsList<std::vector<Item>> = true;

std::string printable_field(std::string_view name, std::string_view text) {
  if (name != "output") return printable(text);
  Words lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(printable(line));
  return join(lines, "\n");
}

// Appends to the text, because a tree of 10,000 steps would double the engine's memory.
template <typename Type>
void write_field(std::string& out, std::string_view name, const Type& value) {
  if constexpr (std::is_same_v<Type, std::string>) {
    out += json(printable_field(name, value)).dump();
  } else if constexpr (std::is_enum_v<Type>) {
    out += fmt::format("\"{}\"", name_of(value));
  } else if constexpr (std::is_floating_point_v<Type>) {
    out += fmt::format("{:.4f}", std::isfinite(value) ? value : 0);
  } else if constexpr (std::is_arithmetic_v<Type>) {
    out += fmt::format("{}", value);
  } else if constexpr (kIsList<Type>) {
    out += '[';
    for (const auto& item : value) {
      if (&item != value.data()) out += ',';
      write_field(out, name, item);
    }
    out += ']';
  } else {
    out += '{';
    for_each_field(value, [&](std::string_view key, const auto& field) {
      out.append(out.back() == '{' ? "\"" : ",\"").append(key).append("\":");
      write_field(out, key, field);
    });
    out += '}';
  }
}

void require_field(bool holds, std::string_view name) {
  if (!holds) throw Error(fmt::format("bad \"{}\"", name));
}

template <typename Type>
void read_field(const json& in, std::string_view name, Type& value) {
  if constexpr (std::is_same_v<Type, std::string>) {
    require_field(in.is_string(), name);
    value = printable_field(name, in.get_ref<const std::string&>());
  } else if constexpr (std::is_enum_v<Type>) {
    require_field(in.is_string(), name);
    const auto& names = std::is_same_v<Type, StepEnd> ? kStepEnds : kCommandEnds;
    const auto found = std::find(names.begin(), names.end(), in.get_ref<const std::string&>());
    require_field(found != names.end(), name);
    value = static_cast<Type>(found - names.begin());
  } else if constexpr (std::is_same_v<Type, bool>) {
    require_field(in.is_boolean(), name);
    value = in.get<bool>();
  } else if constexpr (std::is_floating_point_v<Type>) {
    require_field(in.is_number() && std::abs(in.get<double>()) < 1e9, name);
    value = in.get<double>();
  } else if constexpr (std::is_integral_v<Type>) {
    constexpr auto kMost = static_cast<std::uint64_t>(std::numeric_limits<Type>::max());
    require_field(in.is_number_unsigned() && in.get<std::uint64_t>() <= kMost, name);
    value = in.get<Type>();
  } else if constexpr (kIsList<Type>) {
    require_field(in.is_array(), name);
    for (const json& item : in) read_field(item, name, value.emplace_back());
  } else {
    require_field(in.is_object(), name);
    // A field that is left out keeps its default, so adding one needs no new version.
    for_each_field(value, [&](const char* key, auto& field) {
      if (const auto found = in.find(key); found != in.end()) read_field(*found, key, field);
    });
  }
}

// A record is private, and in a sticky folder nobody can replace another user's.
std::string path_of_record(const std::string& cache_dir) {
  const std::string usual = join_path(cache_dir, "last-build.json");
  const std::string own = join_path(cache_dir, fmt::format("last-build-{}.json", ::geteuid()));
  struct stat info {};
  const bool is_taken = ::lstat(usual.c_str(), &info) == 0 && info.st_uid != ::geteuid();
  return is_taken || exists(own) ? own : usual;
}

// A record outlives its build and travels with the cache, so more is hidden than on the terminal.
BuildRecord without_unknown_values(BuildRecord record) {
  const Redactor redactor = Redactor::of_unknown_values();
  record.argv = redactor.words(record.argv);
  for (std::string& note : record.notes) note = redactor.text(note);
  for (StepRecord& step : record.steps) step.note = redactor.text(step.note);
  for (CommandRecord& command : record.commands) {
    // A compiler's message may quote the value of a macro.
    Redactor of_command = redactor;
    of_command.learn(command.argv);
    command.output = of_command.without_learned(command.output);
    command.argv = redactor.words(command.argv);
    command.reason = redactor.text(command.reason);
  }
  return record;
}

}  // namespace

std::string_view name_of(CommandEnd end) { return kCommandEnds.at(static_cast<size_t>(end)); }
std::string_view name_of(StepEnd end) { return kStepEnds.at(static_cast<size_t>(end)); }

std::string encode_record(const BuildRecord& record) {
  std::string out = fmt::format("{{\"version\":{},\"build\":", kRecordVersion);
  write_field(out, "build", record);
  return out + "}\n";
}

BuildRecord decode_record(std::string_view text) {
  const json file = json::parse(text, nullptr, false);
  if (!file.is_object() || !file.contains("version") || !file.contains("build")) {
    throw Error("it is not a build record");
  }
  if (file["version"] != kRecordVersion) throw Error("another version of cubake wrote it");
  BuildRecord record;
  read_field(file["build"], "build", record);
  for (const StepRecord& step : record.steps) {
    require_field(step.command < record.commands.size(), "command");
    for (const size_t earlier : step.after) require_field(earlier < record.steps.size(), "after");
  }
  return record;
}

void save_last_record(const BuildRecord& record, const std::string& cache_dir) {
  make_private_folders(cache_dir);
  write_file_atomically(path_of_record(cache_dir), encode_record(without_unknown_values(record)),
                        0600);
}

BuildRecord load_last_record(const std::string& cache_dir) {
  const std::string path = path_of_record(cache_dir);
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0 && errno == ENOENT) {
    throw Error("no build is recorded in " + cache_dir + "; run one with `cubake COMMAND` first");
  }
  if (static_cast<Bytes>(info.st_size) > kLargestRecord) {
    throw Error(fmt::format("cannot use {}: it is over {}", path, format_size(kLargestRecord)));
  }
  if (!S_ISREG(info.st_mode)) throw Error("cannot use " + path + ": it is not a regular file");
  const std::string text = read_file(path);
  try {
    return without_unknown_values(decode_record(text));  // The first release stored them.
  } catch (const Error& error) {
    throw Error(fmt::format("cannot use {}: {}", path, error.what()));
  }
}

}  // namespace cubake
