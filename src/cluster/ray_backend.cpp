// Ray's client is a Python library, so a helper process is the driver. The two exchange lines of
// JSON, which python/cluster/ray_helper.py describes; files go by name.

#include <fcntl.h>
#include <sys/socket.h>

#include <condition_variable>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "cluster/backend.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/process.h"

namespace cubake {
namespace {

using nlohmann::json;
using namespace std::chrono_literals;

std::string find_ray_python(const Environment& env) {
  const auto find = [&](std::string_view name) {
    return find_program(name, env.get("PATH"), current_folder());
  };
  if (const std::string chosen = env.get("CUBAKE_RAY_PYTHON"); !chosen.empty()) {
    if (const auto found = find(chosen)) return *found;
    throw Error("CUBAKE_RAY_PYTHON names no program: " + chosen);
  }
  const std::optional<std::string> ray = find("ray");
  for (const std::string& folder : {ray ? folder_of(*ray) : bin_folder(), bin_folder()}) {
    if (is_executable(folder + "/python3")) return folder + "/python3";
  }
  if (const auto found = find("python3")) return *found;
  throw Error("there is no python3 on PATH; set CUBAKE_RAY_PYTHON to a Python that has Ray");
}

RemoteResult read_delivery(const json& message) {
  const std::string status = message.at("fate");
  return {.status = status == "ran"             ? RemoteStatus::kRan
                    : status == "lost"          ? RemoteStatus::kLost
                    : status == "out of memory" ? RemoteStatus::kOutOfMemory
                                                : RemoteStatus::kRefused,
          .problem = message.value("problem", ""),
          .node = message.value("node", ""),
          .outcome = {.status = {message.value("code", 0), message.value("signal", 0)},
                      .usage = {message.value("cpu", 0.0), message.value("memory", Bytes{0})}},
          .tool_time = message.value("time", 0.0)};
}

class RayBackend : public Backend {
 public:
  explicit RayBackend(const Environment& env) {
    try {
      start_helper(env);
      reader_ = std::thread([this] { read_messages(); });
    } catch (const std::exception& error) {
      state_.problem = error.what();
    }
  }

  ~RayBackend() override {
    if (helper_ == 0) return;
    ::shutdown(socket_.get(), SHUT_WR);
    {
      // Time to cancel its tasks. If it does not, Ray ends them for having no owner.
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, 2s, [this] { return !state_.connected; });
    }
    ::kill(-helper_, SIGKILL);
    ::shutdown(socket_.get(), SHUT_RD);
    if (reader_.joinable()) reader_.join();
    try {
      wait_for(helper_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // Only its share of the CPU time is lost.
    }
  }

  BackendState state() const override {
    const std::lock_guard lock(mutex_);
    return state_;
  }

  RemoteResult run(const RemoteAction& action, Bytes memory, const std::string& folder,
                   const std::function<bool()>& stopped) override {
    std::unique_lock lock(mutex_);
    const std::uint64_t id = ++last_id_;
    const auto entry = awaited_.emplace(id, std::nullopt).first;
    lock.unlock();
    const bool sent = send({{"run", id},
                            {"tools", action.tools},
                            {"program", action.program},
                            {"argv", action.argv},
                            {"variables", action.variables},
                            {"tool_variables", action.tool_variables},
                            {"cwd", action.cwd},
                            {"work_folder", action.work_folder},
                            {"inputs", action.inputs},
                            {"outputs", action.outputs},
                            {"memory", memory},
                            {"into", folder}});
    lock.lock();
    while (sent && !entry->second && state_.problem.empty() && !stopped()) {
      changed_.wait_for(lock, 100ms);
    }
    std::optional<RemoteResult> remote = std::move(awaited_.extract(entry).mapped());
    const std::string problem = state_.problem;
    lock.unlock();
    if (!remote) {
      send({{"cancel", id}});
      return {.problem = problem.empty() ? "it could not be handed to Ray" : problem};
    }
    remote->outcome.out = try_read_file(folder + "/.stdout").value_or("");
    remote->outcome.err = try_read_file(folder + "/.stderr").value_or("");
    return std::move(*remote);
  }

 private:
  void start_helper(const Environment& env) {
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
      throw system_error("cannot start Ray's helper");
    }
    socket_ = Fd(ends[0]);
    const Fd helpers_end(ends[1]);
    const Fd nothing(::open("/dev/null", O_WRONLY | O_CLOEXEC));
    const std::string python = find_ray_python(env);
    helper_ = spawn({python, {python, "-B", helper_path("cluster/ray_helper.py")}, "", env},
                    {helpers_end.get(), nothing.get(), nothing.get(), true});
  }

  bool send(const json& message) {
    std::string line;
    try {
      line = message.dump() + '\n';
    } catch (const json::exception&) {
      return false;  // A name that is not UTF-8.
    }
    const std::lock_guard lock(send_mutex_);
    for (std::string_view rest = line; !rest.empty();) {
      const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0) return false;
      rest.remove_prefix(sent);
    }
    return true;
  }

  void read_messages() {
    std::string problem = "its helper process ended";
    try {
      std::string received;
      char buffer[4096];
      for (ssize_t got = 0; (got = ::read(socket_.get(), buffer, sizeof buffer)) > 0;) {
        received.append(buffer, got);
        for (size_t end = 0; (end = received.find('\n')) != std::string::npos;) {
          hear(json::parse(received.substr(0, end)));
          received.erase(0, end + 1);
        }
      }
    } catch (const std::exception& error) {
      problem = error.what();
    }
    const std::lock_guard lock(mutex_);
    state_ = {.problem = problem};
    changed_.notify_all();
  }

  void hear(const json& message) {
    if (message.contains("broken")) throw Error(message["broken"].get<std::string>());
    const std::lock_guard lock(mutex_);
    if (message.contains("cores")) {
      state_ = {true, {message["cores"], message.at("memory"), message.at("largest")}};
    } else if (const auto found = awaited_.find(message.at("done")); found != awaited_.end()) {
      found->second = read_delivery(message);
      changed_.notify_all();
    }
  }

  Fd socket_;
  pid_t helper_ = 0;
  std::mutex send_mutex_;
  mutable std::mutex mutex_;  ///< Guards the next four members.
  std::condition_variable changed_;
  BackendState state_;
  std::map<std::uint64_t, std::optional<RemoteResult>> awaited_;
  std::uint64_t last_id_ = 0;
  std::thread reader_;
};

}  // namespace

std::unique_ptr<Backend> open_ray(const Environment& env) {
  return std::make_unique<RayBackend>(env);
}

}  // namespace cubake
