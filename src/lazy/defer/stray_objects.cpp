#include "lazy/defer/stray_objects.h"

#include "lazy/recipe/library_file.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::lazy {
namespace {

bool has_recipes(const std::string& path) try {
  return is_regular_file(path) && !read_recipe_sections(path).empty();
} catch (const Error&) {
  return false;
}

}  // namespace

Compile StrayObjects::apply(Compile compile, std::uint64_t request, pid_t /*caller*/) {
  // A command that is passed through may compile and link.
  const bool may_link =
      compile.links || (compile.handling != Handling::kPlanned && !compile.object.empty());
  if (may_link) outputs_[request] = output_path_of(compile);
  return compile;
}

void StrayObjects::on_success(std::uint64_t request) {
  const auto output = outputs_.extract(request);
  if (!output || !has_recipes(output.mapped())) return;
  note_("warning: " + printable(base_name(output.mapped())) +
        " has lazy kernels, from an object that an earlier build with --lazy made; delete that "
        "object and build again, or run `cubake lazy finish`");
}

}  // namespace cubake::lazy
