#include "lazy/recipe/ptx.h"

#include <cctype>
#include <set>

#include "lazy/recipe/kernel_bodies.h"
#include "support/error.h"

namespace cubake::lazy {
namespace {

enum class ItemKind : std::uint8_t { kDirective, kEntry, kFunction, kVariable, kDynamicShared };

/// A statement at the top level of a module.
struct Item {
  ItemKind kind = ItemKind::kDirective;
  std::string_view name;
  std::string_view text;
};

bool is_in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%' ||
         c == '.';
}

/// Words and single marks, without comments and strings.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  /// Empty at the end.
  std::string_view next() {
    while (at_ < text_.size()) {
      const std::string_view rest = text_.substr(at_);
      if (rest.starts_with("//")) {
        skip_past("\n", 0);
      } else if (rest.starts_with("/*")) {
        skip_past("*/", 2);
      } else if (rest.front() == '"') {
        skip_past("\"", 1);
      } else if (static_cast<unsigned char>(rest.front()) <= ' ') {
        ++at_;
      } else {
        const size_t size = std::ranges::find_if_not(rest, is_in_word) - rest.begin();
        at_ += std::max<size_t>(size, 1);
        return rest.substr(0, std::max<size_t>(size, 1));
      }
    }
    return {};
  }
  void skip_past(std::string_view closer, size_t from) {
    const size_t found = text_.find(closer, at_ + from);
    at_ = found == std::string_view::npos ? text_.size() : found + closer.size();
  }
  const char* position() const { return text_.data() + at_; }

 private:
  std::string_view text_;
  size_t at_ = 0;
};

// Its name is the first word outside parentheses that is neither a keyword nor a number.
Item read_statement(Scanner& scanner, std::string_view word) {
  Item item{.kind = word == ".section" ? ItemKind::kDirective : ItemKind::kVariable};
  const bool is_extern = word == ".extern";
  int braces = 0;
  int parentheses = 0;
  for (; !word.empty(); word = scanner.next()) {
    if (word == "{" || word == "}") braces += word == "{" ? 1 : -1;
    if (word == "(" || word == ")") parentheses += word == "(" ? 1 : -1;
    const bool is_closed = word == ";" || (word == "}" && item.kind != ItemKind::kVariable);
    if (is_closed && braces == 0) return item;
    if (braces != 0 || parentheses != 0 || !item.name.empty()) continue;
    if (word == ".entry") item.kind = ItemKind::kEntry;
    if (word == ".func") item.kind = ItemKind::kFunction;
    if (word == ".shared" && is_extern) item.kind = ItemKind::kDynamicShared;
    if (is_in_word(word.front()) && !contains(".0123456789", word.substr(0, 1))) item.name = word;
  }
  throw Error("its PTX is cut short");
}

std::vector<Item> read_items(std::string_view ptx) {
  std::vector<Item> items;
  Scanner scanner(ptx);
  for (std::string_view word; !(word = scanner.next()).empty();) {
    Item item;
    if (is_one_of(word, {".version", ".target", ".address_size", ".file"})) {
      scanner.skip_past("\n", 0);
    } else {
      item = read_statement(scanner, word);
    }
    item.text = {word.data(), scanner.position()};
    items.push_back(item);
  }
  return items;
}

bool has_body(const Item& item) {
  return item.kind == ItemKind::kEntry && item.text.ends_with('}');
}

std::set<std::string_view> words_of(std::string_view text) {
  std::set<std::string_view> words;
  Scanner scanner(text);
  for (std::string_view word; !(word = scanner.next()).empty();) words.insert(word);
  return words;
}

// A variable of a device function lies inside the kernel only while no other kernel calls that
// function, and where it lies decides the order in shared memory.
// Returns how many there are.
size_t check_shared_variables(const Item& entry) {
  size_t count = 0;
  bool has_foreign = false;
  const std::string own =
      "_ZZ" + std::string(entry.name.substr(entry.name.starts_with("_Z") ? 2 : 0));
  const std::string own_in_c = "_ZZ" + std::to_string(entry.name.size()) + std::string(entry.name);
  Scanner scanner(entry.text);
  std::string_view previous;
  for (std::string_view word; !(word = scanner.next()).empty(); previous = word) {
    if (word != ".shared" || (previous != ";" && previous != "{")) continue;
    const Item variable = read_statement(scanner, word);
    ++count;
    has_foreign |= !starts_with_any(variable.name, {own, own_in_c});
    word = ";";
  }
  if (has_foreign && count > 1) throw Error("it uses shared memory that other kernels may use");
  return count;
}

}  // namespace

std::vector<Kernel> read_marked_kernels(std::string_view ptx) {
  std::vector<Kernel> kernels;
  for (const Item& item : read_items(ptx)) {
    if (!has_body(item)) continue;
    const size_t at = std::min(item.text.find(kEmptyMark), item.text.size());
    const std::string_view line = item.text.substr(at, item.text.find('\n', at) - at);
    const auto fields = split_fields(line.substr(std::min(line.size(), kEmptyMark.size())));
    const auto place = fields.size() == 2 ? parse_number<std::uint32_t>(fields[0]) : std::nullopt;
    const auto instance = place ? parse_number<std::uint32_t>(fields[1]) : std::nullopt;
    if (!place || !instance) throw Error("the body of a kernel was not found");
    kernels.push_back({std::string(item.name), *place, *instance});
  }
  return kernels;
}

std::string isolate_kernel(std::string_view ptx, std::string_view name,
                           bool has_aligned_dynamic_shared) {
  const std::vector<Item> items = read_items(ptx);
  const auto entry = std::ranges::find_if(
      items, [&](const Item& item) { return has_body(item) && item.name == name; });
  if (entry == items.end() || contains(entry->text, kEmptyMark)) {
    throw Error("it could not be told from the file's other kernels");
  }
  const bool has_static_shared = check_shared_variables(*entry) != 0;
  const std::set<std::string_view> used = words_of(entry->text);
  std::string module;
  for (const Item& item : items) {
    const bool is_used = item.name != name && used.contains(item.name);
    // Another kernel's declaration of the same name may decide where it starts.
    if (item.kind == ItemKind::kDynamicShared && is_used && has_static_shared &&
        has_aligned_dynamic_shared) {
      throw Error("its dynamic shared memory may be aligned for another kernel");
    }
    if (item.kind == ItemKind::kDirective || &item == &*entry ||
        item.kind == ItemKind::kDynamicShared) {
      module.append(item.text) += '\n';
    } else if (is_used) {
      // Even a constant's address is a slot in a table of the whole file, and is part of the code.
      throw Error((item.kind == ItemKind::kVariable ? "it uses the variable " : "it calls ") +
                  std::string(item.name));
    }
  }
  // A function's address is valid only in its own module.
  if (std::ranges::any_of(used,
                          [](auto word) { return word == "call" || word.starts_with("call."); })) {
    throw Error("it calls through a pointer");
  }
  return module;
}

}  // namespace cubake::lazy
