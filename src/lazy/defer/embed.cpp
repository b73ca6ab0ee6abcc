#include "lazy/defer/embed.h"

#include <fmt/format.h>

#include "elf/object_file.h"
#include "lazy/recipe/cuda_calls.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"

namespace cubake::lazy {
namespace {

// Each record is a group that is named after its digest, so the linker keeps one of each.
constexpr std::string_view kRecordStart = R"(
.section {0},"aG",%progbits,{1},comdat
.balign 8
.weak {1}
.hidden {1}
{1}:
)";

// A unique symbol has one address in the whole process, even among libraries that were opened with
// RTLD_LOCAL.
constexpr std::string_view kClosingAssembly = R"(
.section .bss.{0},"awG",%nobits,{0},comdat
.balign 16
.globl {0}
.type {0},%gnu_unique_object
.size {0},{1}
{0}:
.zero {1}
.section .note.GNU-stack,"",%progbits
)";

constexpr std::string_view kRecordsFile = "cubake-records";

std::string symbol_of(std::string_view digest) { return fmt::format("cubake_lazy_{}", digest); }

void require_known_object(const std::string& path) {
  const std::string bytes = read_file(path);
  const std::string embedded = read_file(helper_path("cubake-lazy.o"));
  const ObjectFile object = read_object_file(bytes);
  const Elf64_Half machine = object.header.e_machine;
  if (machine != ElfFile(embedded).header().e_machine ||
      (machine != EM_X86_64 && machine != EM_AARCH64)) {
    throw Error("they are for another processor");
  }
  for (const ElfSymbol& symbol : object.symbols) {
    if (symbol.entry.st_shndx != SHN_UNDEF) continue;
#define CUBAKE_NAME(name) #name,
    const bool is_known = is_one_of(symbol.name, {CUBAKE_GENERATED_CALLS(CUBAKE_NAME)});
#undef CUBAKE_NAME
    if (symbol.name == "__cudaRegisterManagedVar") throw Error("they have managed variables");
    // These lead from one kernel to the others of its module.
    if (is_one_of(symbol.name, {"cuFuncGetModule", "cuKernelGetLibrary"}) ||
        (!is_known && starts_with_any(symbol.name, {"__cudaRegister", "__cudaLaunch"}))) {
      throw Error("they call " + std::string(symbol.name));
    }
  }
}

std::string renamings(const std::string& recipe_symbol) {
  std::string list = "cubake_lazy_recipe " + recipe_symbol + '\n';
#define CUBAKE_RENAME(name) list += #name " cubake_lazy_v1" #name "\n";
  CUBAKE_GENERATED_CALLS(CUBAKE_RENAME)
#undef CUBAKE_RENAME
#define CUBAKE_RENAME(name, ...) list += #name " __wrap_" #name "\n";
  CUBAKE_CUDA_CALLS(CUBAKE_RENAME)
#undef CUBAKE_RENAME
  return list;
}

/// Assembly that takes its bytes from one file.
class Assembly {
 public:
  void begin_record(const std::string& symbol) {
    text += fmt::format(kRecordStart, kRecipeSection, symbol);
  }
  void include(std::string_view part) {
    text += fmt::format(".incbin \"{}\",{},{}\n", kRecordsFile, bytes.size(), part.size());
    bytes += part;
  }

  std::string text;
  std::string bytes;
};

// The record leads to its chunks, which keeps them from `--gc-sections` too.
std::string add_recipe_record(const Recipe& recipe,
                              const std::map<std::string, std::string>& chunks,
                              Assembly& assembly) {
  RecipeHeader header{.chunk_count = chunks.size()};
  for (Gpu gpu = 0; gpu < GpuSet::kEnd; ++gpu) {
    if (!recipe.images_for({{gpu}}).empty()) header.served.add(gpu);
  }
  const size_t table_size = chunks.size() * sizeof(std::int32_t);
  const std::string encoded = encode_recipe(recipe);
  const Digest digest = digest_of(encoded);
  const std::string record = make_record(
      RecordKind::kRecipe, digest,
      std::string(bytes_of_struct(header).substr(sizeof header.record)).append(table_size, '\0'),
      compress(encoded));
  std::string symbol = symbol_of(digest.hex());
  assembly.begin_record(symbol);
  assembly.include(record.substr(0, sizeof header));
  for (const auto& [chunk, bytes] : chunks) assembly.text += ".long " + symbol_of(chunk) + " - .\n";
  assembly.include(record.substr(sizeof header + table_size));
  return symbol;
}

}  // namespace

void add_file(Recipe& recipe, const std::string& name, std::string_view text,
              std::map<std::string, std::string>& chunks) {
  Words digests;
  for (const std::string_view chunk : cut_into_chunks(text)) {
    const Digest digest = digest_of(chunk);
    std::string& record = chunks[digests.emplace_back(digest.hex())];
    if (record.empty()) record = make_record(RecordKind::kChunk, digest, "", compress(chunk));
  }
  recipe.files[name] = std::move(digests);
}

void embed(const Recipe& recipe, const std::map<std::string, std::string>& chunks,
           const std::string& host_object, const std::string& object, const RunTool& run_tool) {
  require_known_object(host_object);
  Assembly assembly;
  const std::string recipe_symbol = add_recipe_record(recipe, chunks, assembly);
  for (const auto& [digest, record] : chunks) {
    assembly.begin_record(symbol_of(digest));
    assembly.include(record);
  }
  assembly.text += fmt::format(kClosingAssembly, "cubake_lazy_v1_registry", kRegistryRoom);

  const std::string folder = folder_of(object);
  write_file(join_path(folder, kRecordsFile), assembly.bytes);
  write_file(join_path(folder, "cubake-records.s"), assembly.text);
  write_file(join_path(folder, "cubake-renamings"), renamings(recipe_symbol));
  // The linker records these names in the object, so they are relative.
  write_file(join_path(folder, "cubake-lazy.o"), read_file(helper_path("cubake-lazy.o")));
  run_tool({"as", "cubake-records.s", "-o", "cubake-records.o"});
  run_tool({"objcopy", "--redefine-syms=cubake-renamings", "--remove-section=.llvm_addrsig",
            host_object, "cubake-renamed.o"});
  run_tool({"ld", "-r", "cubake-renamed.o", "cubake-lazy.o", "cubake-records.o", "-o", object});
}

void set_origin(const std::string& object) {
  const std::string program = join_path(bin_folder(), "cubake");
  std::string bytes = read_file(object);
  const std::string blank = kOriginMark + std::string(kOriginRoom, '\0');
  const size_t at = bytes.find(blank);
  if (at == std::string::npos || program.size() >= kOriginRoom) return;
  write_file(object, bytes.replace(at + sizeof kOriginMark - 1, program.size(), program));
}

}  // namespace cubake::lazy
