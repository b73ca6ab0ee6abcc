#pragma once
// Each text of an inline source lies in a folder that is named after its digest. That name reaches
// the object through `__FILE__` and through the module's id, so no two texts would share their host
// code. The compiler gets stand-ins of the same lengths, and the object gets the real names.

#include <optional>
#include <string>
#include <string_view>

namespace cubake::late_fatbin {

class InlineName {
 public:
  /// Nothing unless `source` is such a file below `libraries`, and `host_text`, which cudafe++ made
  /// of it, is known to do nothing with the names but pass them on.
  static std::optional<InlineName> find(const std::string& source, const std::string& libraries,
                                        std::string_view host_text);

  std::string hide_in(std::string_view text) const;
  std::string restore_in(std::string_view bytes) const;
  /// Whether the compiler has cut a stand-in into pieces, so that it could not be restored.
  static bool has_pieces_in(std::string_view object);

 private:
  InlineName(std::string digest, std::string module_id);

  std::string digest_;
  std::string module_id_;
  std::string module_stand_in_;
};

}  // namespace cubake::late_fatbin
