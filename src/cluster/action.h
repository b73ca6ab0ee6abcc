#pragma once
// A step in a form that another machine can run with nothing but the files that are named here.

#include <map>
#include <optional>
#include <string>

#include "plan/step.h"

namespace cubake {

/// The other machine makes `cwd` and `work_folder` below a folder of its own, and takes that
/// folder's name out of all that comes back.
struct RemoteAction {
  std::map<std::string, std::string> tools;  ///< Name in the tool folder, and path here.
  std::string program;                       ///< A name in the tool folder.
  Words argv;
  std::map<std::string, std::string> variables;       ///< Only those that the tool reads.
  std::map<std::string, std::string> tool_variables;  ///< Each names a part of the tool folder.
  std::string cwd;
  std::string work_folder;
  Words inputs;
  Words outputs;
};

/// Nothing if the step might give other outputs elsewhere.
std::optional<RemoteAction> action_of(const Step& step);

}  // namespace cubake
