#include "load/request.h"

#include "support/error.h"

namespace cubake::load {

std::string Request::package(const std::string& package_name) const {
  const auto found = packages.find(package_name);
  return found == packages.end() ? "" : found->second;
}

Request parse_request(std::string_view bytes) {
  Request request;
  const std::map<std::string_view, std::string*> texts = {
      {"name", &request.name},
      {"cflags", &request.cflags},
      {"cuda_flags", &request.cuda_flags},
      {"ldflags", &request.ldflags},
      {"build_directory", &request.build_directory},
      {"python_abi", &request.python_abi},
      {"python_include", &request.python_include},
      {"python_scripts", &request.python_scripts},
      {"first_digest", &request.first_digest},
      {"gpus", &request.gpus}};
  const std::map<std::string_view, bool*> switches = {{"with_cuda", &request.with_cuda},
                                                      {"is_standalone", &request.is_standalone},
                                                      {"use_pch", &request.use_pch},
                                                      {"has_terminal", &request.has_terminal}};
  for (const std::string_view entry : split_fields(bytes, {"\0", 1})) {
    const std::string name(entry.substr(0, entry.find('=')));
    const std::string value(entry.substr(std::min(name.size() + 1, entry.size())));
    if (texts.contains(name)) {
      *texts.at(name) = value;
    } else if (switches.contains(name)) {
      *switches.at(name) = value == "True";
    } else if (name == "with_torch") {
      request.with_torch = value == "True";
    } else if (is_one_of(name, {"source", "include_path"})) {
      (name == "source" ? request.sources : request.include_paths).push_back(value);
    } else if (is_one_of(name, {"main.cpp", "cuda.cu"})) {
      request.inline_sources[name] = value;
    } else if (is_one_of(name, {"torch", "pybind11", "nanobind"})) {
      request.packages[name] = value;
    } else if (name == "torch_abi_flags") {
      const auto flags = split_fields(value);
      request.torch_abi_flags.emplace(flags.begin(), flags.end());
    } else {
      throw Error("the cubake package and the cubake program are of different versions");
    }
  }
  return request;
}

}  // namespace cubake::load
