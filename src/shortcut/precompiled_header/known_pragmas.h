#pragma once
// The directives that gcc's precompiled headers are known to cope with. Such a header forgets what
// its pragmas have set, so those that change code have to be undone before it ends.

#include <string_view>
#include <vector>

namespace cubake {

class KnownPragmas {
 public:
  /// In C, `#pragma GCC target` defines macros that the preprocessor alone does not show. The text
  /// is that of the header if `is_precompiled`, and else what follows it.
  KnownPragmas(bool is_c, bool is_precompiled) : is_c_(is_c), is_precompiled_(is_precompiled) {}

  /// Takes the next line that starts with `#`. False if it is not known to be safe.
  bool read(std::string_view line);
  /// Whether the lines so far leave a setting that changes code.
  bool is_any_in_force() const;

 private:
  using Fields = std::vector<std::string_view>;
  struct Setting {
    size_t depth = 0;
    bool is_set = false;  ///< Outside of any `push`.

    bool push();
    bool pop();
    bool set(bool value);
  };

  bool read_gcc(const Fields& words);
  bool read_pack(const Fields& words);

  bool is_c_;
  bool is_precompiled_;
  bool is_skipping_ = false;
  Setting pack_;
  Setting visibility_;
  Setting target_;
};

}  // namespace cubake
