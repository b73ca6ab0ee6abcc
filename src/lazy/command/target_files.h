#pragma once
// What `cubake lazy` is pointed at: a library, a program, a wheel, a folder or an installed
// package.

#include <list>

#include "lazy/command/library.h"
#include "support/files.h"

namespace cubake::lazy {

class TargetFiles {
 public:
  /// Throws Error if `target` is none of those.
  TargetFiles(const std::string& target, Environment env);
  /// For a package that is installed for this `python`. Throws Error if that fails.
  TargetFiles(std::string python, const std::string& package, Environment env);

  /// Those of its files that are lazy. A wheel's lie in a temporary folder.
  const std::list<Library>& libraries() const { return libraries_; }
  /// As the user knows it.
  std::string name_of(const Library& library) const;
  /// After the files have changed: writes the wheel again, or the package's list of files.
  void save() const;

 private:
  void add_libraries(std::string_view listing);
  std::string run_script(const std::string& python, const Words& arguments) const;

  const Environment env_;
  const std::string target_;
  std::string python_;  ///< Empty for a single file or a folder.
  std::optional<TemporaryFolder> unpacked_;
  std::list<Library> libraries_;
};

}  // namespace cubake::lazy
