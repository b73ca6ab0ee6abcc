#include "doctor/driver.h"

#include <csignal>
#include <future>

#include "arch/gpus.h"
#include "support/files.h"

namespace cubake::doctor {
namespace {

// Without persistence mode the driver takes seconds to wake, and the whole doctor should take only
// two seconds.
constexpr Seconds kDriverPatience = 1.5;

}  // namespace

std::optional<int> Driver::newest_cuda() const {
  // Each CUDA runs on the first driver of its major version.
  constexpr std::pair<int, int> kCudaBeforeDriver[] = {{450, 10}, {525, 11}, {580, 12}};
  const auto number = parse_version(version);
  for (const auto& [driver, cuda] : kCudaBeforeDriver) {
    if (number && number->major < driver) return cuda;
  }
  return std::nullopt;
}

Driver parse_gpu_table(std::string_view text) {
  Driver driver;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, ',');
    if (fields.size() != 3 || !parse_version(fields[1])) continue;
    driver.version = trim(fields[1]);
    const auto capability = parse_version(fields[2]);
    const GpuModel model{std::string(trim(fields[0])), capability ? capability->text() : ""};
    const auto same = std::ranges::find(driver.models, model.name, &GpuModel::name);
    if (same == driver.models.end()) {
      driver.models.push_back(model);
    } else {
      ++same->count;
    }
  }
  return driver;
}

Driver ask_driver(const Environment& env) {
  const Seconds start = monotonic_now();
  auto visible = std::async(std::launch::async | std::launch::deferred,
                            [&] { return visible_gpus(env, kDriverPatience); });
  const Outcome smi =
      ask({"nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"},
          env, kDriverPatience);
  Driver driver = parse_gpu_table(smi.out);
  if (smi.status.code != 0 && !program_on_path("nvidia-smi", env).empty()) {
    driver.complaint = split(trim(smi.out + smi.err), '\n').at(0);
  }
  if (driver.version.empty()) {
    driver.version = trim(try_read_file("/sys/module/nvidia/version").value_or(""));
  }
  driver.visible = visible.get();
  const bool ran_out_of_time = monotonic_now() - start >= kDriverPatience;
  driver.is_slow = driver.visible.empty() && driver.models.empty() && ran_out_of_time &&
                   (!driver.version.empty() || smi.status.signal == SIGKILL);

  // nvidia-smi shows every GPU, whatever CUDA is told.
  const std::string_view shown = env.find("CUDA_VISIBLE_DEVICES").value_or("0");
  if (driver.visible.empty() && !shown.empty() && !shown.starts_with('-')) {
    for (const GpuModel& model : driver.models) {
      const auto target = parse_nvcc_target(replace_all(model.capability, ".", ""));
      if (target) driver.visible.push_back({*target});
    }
  }
  return driver;
}

}  // namespace cubake::doctor
