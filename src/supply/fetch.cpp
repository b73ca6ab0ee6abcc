#include "supply/fetch.h"

#include <fmt/format.h>

#include <filesystem>
#include <future>
#include <thread>

#include "cache/store/range_lock.h"
#include "supply/installer.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/units.h"
#include "toolchain/remedies.h"

namespace cubake::supply {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kProgressInterval{10};

// torch's headers include those of cuBLAS, cuSPARSE and cuSOLVER. torch's own wheels bring them,
// which spares a download of a gigabyte. Empty if they are not there.
Words library_headers_of(const Python& python, Version version) {
  if (!python.torch || python.torch->cuda != version) return {};
  Words folders;
  for (const std::string& nvidia : python.nvidia_folders) {
    const Words parts =
        version.major >= kFirstCudaWithWheels
            ? Words{fmt::format("cu{}", version.major)}
            : Words{"cublas", "cusparse", "cusolver", "curand", "cufft", "cuda_nvrtc", "nvtx"};
    for (const std::string& part : parts) folders.push_back(join_path(nvidia, part) + "/include");
  }
  std::erase_if(folders, [](const std::string& folder) { return !exists(folder); });
  const auto has_cublas = [](const std::string& folder) { return exists(folder + "/cublas_v2.h"); };
  return std::ranges::any_of(folders, has_cublas) ? folders : Words();
}

std::string from_wheels(Version version, bool with_libraries, const Python& python,
                        const std::string& work, const Environment& env) {
  // The separate wheels do not pin each other: nvcc would get a newer cicc than its ptxas reads.
  const std::string requirement =
      fmt::format("cuda-toolkit[nvcc,cccl,crt,cudart,nvvm{}]=={}.*",
                  with_libraries ? ",cublas,cusparse,cusolver" : "", version.text());
  install_into(work + "/packages", {requirement}, python.program, work, env);
  std::string root = fmt::format("{}/packages/nvidia/cu{}", work, version.major);
  // Wheels cannot hold links, and builds ask for these names.
  for (const std::string& name : list_folder(root + "/lib")) {
    const std::string plain = join_path(root + "/lib", name.substr(0, name.find(".so.")) + ".so");
    if (contains(name, ".so.") && !exists(plain)) fs::create_symlink(name, plain);
  }
  fs::create_directory_symlink("lib", root + "/lib64");
  return root;
}

std::string install_conda_packages(const Words& wanted, const Python& python,
                                   const std::string& work, const Environment& env) {
  install_into(work + "/client", {"py-rattler"}, python.program, work, env);
  std::string root = work + "/packages";
  run_or_throw(
      Words{python.program, helper_path("supply/from_conda_forge.py"), root} + wanted, "/",
      env.with("PYTHONPATH", work + "/client").with("RATTLER_CACHE_DIR", work + "/downloads"));
  return root;
}

std::string from_conda_forge(Version version, bool with_libraries, const Python& python,
                             const std::string& work, const Environment& env) {
  Words wanted = {"cuda-version=" + version.text(), "cuda-nvcc-impl"};
  if (with_libraries)
    wanted = wanted + Words{"libcublas-dev", "libcusparse-dev", "libcusolver-dev"};
  std::string root = install_conda_packages(wanted, python, work, env);
  // torch looks for both at the top.
  for (const std::string& target : list_folder(root + "/targets")) {
    for (const auto& [link, folder] : {std::pair{"include", "include"}, {"lib64", "lib"}}) {
      remove_tree(join_path(root, link));
      fs::create_directory_symlink(fmt::format("targets/{}/{}", target, folder),
                                   join_path(root, link));
    }
  }
  return root;
}

std::string whole_toolkit(Version version, const Python& python, const std::string& work,
                          const Environment& env) {
  const Words headers = library_headers_of(python, version);
  const bool with_libraries = headers.empty();
  const Toolkit fetched{(version.major >= kFirstCudaWithWheels ? from_wheels : from_conda_forge)(
      version, with_libraries, python, work, env)};
  for (const std::string& folder : headers) {
    fs::copy(folder, fetched.root + "/include",
             fs::copy_options::recursive | fs::copy_options::skip_existing);
  }
  return fetched.root;
}

std::string tools_alone(const std::string& release, const Python& python, const std::string& work,
                        const Environment& env) {
  const int major = parse_version(release).value_or(Version{}).major;
  if (major < kFirstCudaWithWheels) {
    return install_conda_packages({"cuda-nvcc-impl==" + release}, python, work, env);
  }
  install_into(work + "/packages", {"nvidia-cuda-nvcc==" + release, "nvidia-nvvm==" + release},
               python.program, work, env);
  return fmt::format("{}/packages/nvidia/cu{}", work, major);
}

void remove_abandoned_fetches(const std::string& store) {
  for (const std::string& name : list_folder(store)) {
    const std::string work = join_path(store, name);
    if (!name.starts_with(".fetching-") || name.ends_with(".lock")) continue;
    if (RangeLock lock(work + ".lock", 0, 1); lock.try_lock()) remove_tree(work);
  }
}

// `fetch` fills an empty folder, and returns the toolkit's root inside it. nvcc's banner has to
// name `release`.
void fetch_once(const std::string& root, const std::string& release, const Environment& env,
                const Say& say, const std::function<std::string(const std::string&)>& fetch) {
  const std::string work = fmt::format("{}/.fetching-{}", folder_of(root), base_name(root));
  make_folders(folder_of(root));
  RangeLock lock(work + ".lock", 0, 1);
  if (!lock.try_lock()) say("waiting for another process to fetch CUDA " + release);
  while (!lock.try_lock()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  if (is_executable(Toolkit{root}.nvcc())) return;

  say(fmt::format("fetching CUDA {} into {}", release, root));
  for (const std::string& damaged : {root, work}) remove_tree(damaged);
  remove_abandoned_fetches(folder_of(root));
  make_folders(work);
  auto fetching = std::async(std::launch::async, [&] {
    const Toolkit fetched{fetch(work)};
    if (!contains(ask({fetched.nvcc(), "--version"}, env).out, ", V" + release)) {
      throw Error("the nvcc that came does not run, or has another version");
    }
    fs::rename(fetched.root, root);
  });
  while (fetching.wait_for(kProgressInterval) != std::future_status::ready) {
    say(fmt::format("fetching CUDA {}: {} so far", release, format_size(tree_size(work))));
  }
  remove_tree(work);
  fetching.get();
}

std::string in_store(const std::string& name, const Environment& env) {
  const std::string store = toolkit_store(env);
  if (store.empty()) throw Error("cannot fetch a CUDA toolkit: set HOME or XDG_DATA_HOME");
  return join_path(store, name);
}

}  // namespace

std::string fetch_toolkit(Version version, const Python& python, const Environment& env,
                          const Say& say) {
  std::string root = in_store("cuda-" + version.text(), env);
  try {
    fetch_once(root, version.text(), env, say,
               [&](const std::string& work) { return whole_toolkit(version, python, work, env); });
  } catch (const std::exception& error) {
    throw Error(fmt::format(
        "cannot fetch CUDA {0}: {1}. Without a network, run `cubake toolkit --cuda {0}` on a "
        "machine that has one, and copy the folder that it names to {2}",
        version.text(), error.what(), root));
  }
  return root;
}

std::string folder_of_release(const std::string& release, const Environment& env) {
  // It comes from a library, and becomes part of a path and of a requirement.
  if (split_fields(release, ".").size() != 3 ||
      release.find_first_not_of("0123456789.") != std::string::npos) {
    throw Error("no index has such a release");
  }
  return in_store("kernel-tools-" + release, env);
}

void fetch_release(const std::string& release, const Environment& env, const Say& say) {
  const std::optional<Python> python = find_python(env);
  if (!python) throw Error("no Python answers, and its installer would fetch it");
  fetch_once(folder_of_release(release, env), release, env, say,
             [&](const std::string& work) { return tools_alone(release, *python, work, env); });
}

}  // namespace cubake::supply
