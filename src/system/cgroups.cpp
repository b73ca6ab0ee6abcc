#include "system/cgroups.h"

#include <algorithm>

#include "support/files.h"
#include "support/text.h"
#include "system/kernel_files.h"

namespace cubake::kernel {
namespace {

using Amount = std::optional<std::uint64_t>;

void tighten(Amount& limit, Amount other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

std::string unescape_mount_path(std::string_view path) {
  return replace_all(replace_all(replace_all(path, "\\040", " "), "\\011", "\t"), "\\134", "\\");
}

// This process's path in the hierarchy that is mounted with `options`.
std::optional<std::string_view> own_cgroup(std::string_view memberships, bool is_v2,
                                           std::string_view options) {
  const std::vector<std::string_view> mounted = split(options, ',');
  for (const std::string_view line : split(memberships, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const std::string_view controller = split(fields[1], ',').front();
    if (is_v2 ? fields[1].empty() : std::count(mounted.begin(), mounted.end(), controller) > 0) {
      return line.substr(fields[2].data() - line.data());
    }
  }
  return std::nullopt;
}

Amount cpus_by_quota(Amount quota, Amount period) {
  if (!quota || !period || *period == 0) return std::nullopt;
  return std::max<std::uint64_t>(1, *quota / *period + (*quota % *period != 0 ? 1 : 0));
}

void read_cpus(const std::string& folder, bool is_v2, Amount& cpus) {
  if (is_v2) {
    const std::string text = text_of(folder + "/cpu.max");
    if (const std::vector<std::string_view> words = split_fields(text); words.size() == 2) {
      tighten(cpus, cpus_by_quota(parse_number<std::uint64_t>(words[0]),
                                  parse_number<std::uint64_t>(words[1])));
    }
  } else {
    tighten(cpus, cpus_by_quota(number_in(folder + "/cpu.cfs_quota_us"),
                                number_in(folder + "/cpu.cfs_period_us")));
  }
  const char* cpuset = is_v2 ? "/cpuset.cpus.effective" : "/cpuset.cpus";
  const size_t count = parse_cpu_list(text_of(folder + cpuset)).size();
  if (count > 0) tighten(cpus, count);
}

Amount read_memory_limit(const std::string& folder, bool is_v2, bool is_top) {
  Amount limit = number_in(folder + (is_v2 ? "/memory.max" : "/memory.limit_in_bytes"));
  if (is_v2) {
    // Nothing is killed above memory.high, but everything becomes very slow.
    tighten(limit, number_in(folder + "/memory.high"));
  } else if (limit && is_top) {
    // It covers the ancestors that a container hides.
    tighten(limit, number_after(text_of(folder + "/memory.stat"), "hierarchical_memory_limit"));
  }
  constexpr Bytes kUnlimited = Bytes{1} << 62;  // v1 spells "none" as a huge number.
  return limit && *limit < kUnlimited ? limit : std::nullopt;
}

void read_cgroup(const std::string& folder, bool is_v2, bool is_top, CgroupLimits& limits) {
  read_cpus(folder, is_v2, limits.cpus);
  if (const Amount limit = read_memory_limit(folder, is_v2, is_top)) {
    limits.memory.push_back({folder, is_v2, *limit});
  }
  if (const Amount most = number_in(folder + "/pids.max")) {
    tighten(limits.processes,
            minus_or_zero(*most, number_in(folder + "/pids.current").value_or(0)));
  }
}

}  // namespace

Bytes MemoryCgroup::free() const {
  const Bytes used =
      number_in(folder + (is_v2 ? "/memory.current" : "/memory.usage_in_bytes")).value_or(0);
  const std::string stat = text_of(folder + "/memory.stat");
  const auto amount = [&](std::string_view v2, std::string_view v1) {
    return number_after(stat, is_v2 ? v2 : v1).value_or(0);
  };
  const Bytes cache =
      amount("active_file", "total_active_file") + amount("inactive_file", "total_inactive_file");
  const Bytes busy =
      amount("file_mapped", "total_mapped_file") + amount("file_dirty", "total_dirty");
  const Bytes reclaimable =
      minus_or_zero(cache, busy) + number_after(stat, "slab_reclaimable").value_or(0);
  return minus_or_zero(limit, minus_or_zero(used, reclaimable));
}

CgroupLimits read_cgroup_limits(const std::string& root) {
  const std::string memberships = text_of(root + "/proc/self/cgroup");
  const std::string mounts = text_of(root + "/proc/self/mountinfo");
  CgroupLimits limits;
  for (const std::string_view line : split(mounts, '\n')) {
    if (!contains(line, " - cgroup")) continue;
    // id parent device ROOT MOUNT-POINT options... - TYPE source OPTIONS
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const bool is_v2 = fields[fields.size() - 3] == "cgroup2";
    const std::optional<std::string_view> own = own_cgroup(memberships, is_v2, fields.back());
    if (!own) continue;

    // A container may see its own cgroup at the mount point and the host's path in /proc.
    const std::string mounted = unescape_mount_path(fields[3]);
    const std::string top = root + unescape_mount_path(fields[4]);
    const bool visible =
        own->size() > mounted.size() && is_inside(*own, mounted) && !own->starts_with("/..");
    std::string folder = top;
    read_cgroup(folder, is_v2, true, limits);
    for (const auto name : split_fields(visible ? own->substr(mounted.size()) : "", "/")) {
      folder = join_path(folder, name);
      read_cgroup(folder, is_v2, false, limits);
    }
  }
  return limits;
}

}  // namespace cubake::kernel
