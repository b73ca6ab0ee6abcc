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
  install_into(work + "/packages", requirement, python.program, work, env);
  std::string root = fmt::format("{}/packages/nvidia/cu{}", work, version.major);
  // Wheels cannot hold links, and builds ask for these names.
  for (const std::string& name : list_folder(root + "/lib")) {
    const std::string plain = join_path(root + "/lib", name.substr(0, name.find(".so.")) + ".so");
    if (contains(name, ".so.") && !exists(plain)) fs::create_symlink(name, plain);
  }
  fs::create_directory_symlink("lib", root + "/lib64");
  return root;
}

std::string from_conda_forge(Version version, bool with_libraries, const Python& python,
                             const std::string& work, const Environment& env) {
  install_into(work + "/client", "py-rattler", python.program, work, env);
  std::string root = work + "/packages";
  run_or_throw(
      Words{python.program, helper_path("supply/from_conda_forge.py"), version.text(), root} +
          (with_libraries ? Words{"libcublas", "libcusparse", "libcusolver"} : Words()),
      "/", env.with("PYTHONPATH", work + "/client").with("RATTLER_CACHE_DIR", work + "/downloads"));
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

void fetch_to(const std::string& root, Version version, const Python& python,
              const std::string& work, const Environment& env) {
  const Words headers = library_headers_of(python, version);
  const bool with_libraries = headers.empty();
  const Toolkit fetched{(version.major >= kFirstCudaWithWheels ? from_wheels : from_conda_forge)(
      version, with_libraries, python, work, env)};
  for (const std::string& folder : headers) {
    fs::copy(folder, fetched.root + "/include",
             fs::copy_options::recursive | fs::copy_options::skip_existing);
  }
  if (!contains(ask({fetched.nvcc(), "--version"}, env).out, "release " + version.text())) {
    throw Error("the nvcc that came does not run, or has another version");
  }
  fs::rename(fetched.root, root);
}

}  // namespace

std::string fetch_toolkit(Version version, const Python& python, const Environment& env,
                          const Say& say) {
  const std::string store = toolkit_store(env);
  const std::string name = "cuda-" + version.text();
  if (store.empty())
    throw Error("cannot fetch CUDA " + version.text() + ": set HOME or XDG_DATA_HOME");
  std::string root = join_path(store, name);
  const std::string work = join_path(store, ".fetching-" + name);
  try {
    make_folders(store);
    RangeLock lock(work + ".lock", 0, 1);
    if (!lock.try_lock()) say("waiting for another process to fetch CUDA " + version.text());
    while (!lock.try_lock()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (is_executable(Toolkit{root}.nvcc())) return root;

    say(fmt::format("fetching CUDA {} into {}", version.text(), root));
    for (const std::string& damaged : {root, work}) remove_tree(damaged);
    make_folders(work);
    auto fetching =
        std::async(std::launch::async, [&] { fetch_to(root, version, python, work, env); });
    while (fetching.wait_for(kProgressInterval) != std::future_status::ready) {
      say(fmt::format("fetching CUDA {}: {} so far", version.text(), format_size(tree_size(work))));
    }
    remove_tree(work);
    fetching.get();
    return root;
  } catch (const std::exception& error) {
    throw Error(
        fmt::format("cannot fetch CUDA {0}: {1}. Without a network, run `cubake toolkit --cuda "
                    "{0}` on a machine that has one, "
                    "and copy the folder that it names to {2}",
                    version.text(), error.what(), root));
  }
}

}  // namespace cubake::supply
