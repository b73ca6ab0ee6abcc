#pragma once
// Where a start ends.

#include "shortcut/preamble/preamble.h"
#include "shortcut/preamble/preprocessed_text.h"

namespace cubake {

/// Element `n` is the size of the text of the first `n` items.
std::vector<size_t> sizes_of_starts(const Preamble& preamble, const PreprocessedText& text);

/// How many items to keep for later builds. The last, small includes are left out, since they are
/// the ones that get edited, and that other files lack.
size_t length_to_keep(const std::vector<size_t>& sizes);

/// The offset in `host_text`, which cudafe++ has made of `text`, that stands for `place`. It is 0
/// if there is none.
size_t cut_in_host_text(std::string_view host_text, const PreprocessedText& text,
                        const PreprocessedText::Place& place);

}  // namespace cubake
