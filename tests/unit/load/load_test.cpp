#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "load/flags.h"
#include "load/record.h"
#include "load/scan.h"
#include "load/unique_symbols.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::load {
namespace {

using testing::ElementsAre;
using testing::Pair;

std::string listed(const std::string& list) {
  return format_target_list(listed_targets(Environment({"TORCH_CUDA_ARCH_LIST=" + list}), ""));
}

TEST(Targets, AListIsReadAsTorchReadsIt) {
  EXPECT_EQ(listed(" 9.0a;8.0 "), "8.0;9.0a");
  EXPECT_EQ(listed("Ampere 8.6"), "8.0;8.6+PTX");
  EXPECT_EQ(listed("Ampere+Tegra"), "8.7");
  EXPECT_EQ(listed("10.0f,sm_86"), "8.6;10.0f");
  EXPECT_EQ(listed("native"), "");
  for (const char* list : {"8", "8.10", "8.0 $(x)"}) EXPECT_THROW(listed(list), Error) << list;
}

TEST(Targets, OnlyPtxServesAnotherGeneration) {
  EXPECT_TRUE(serves_all(parse_target_list("8.0"), parse_target_list("8.0 8.6")));
  EXPECT_FALSE(serves_all(parse_target_list("8.0"), parse_target_list("8.6 9.0")));
  EXPECT_TRUE(serves_all(parse_target_list("8.0+PTX"), parse_target_list("8.6 9.0")));
}

TEST(Flags, NinjaHasTheFirstSay) {
  EXPECT_EQ(as_ninja_reads("a$$b$ c$:d$none.e${no.ne}f$\n  g"), "a$b c:d.efg");
  for (const char* text : {"$", "$(x)", "${x", "${}", "a\nb", "${cxx}"}) {
    EXPECT_THROW(as_ninja_reads(text), Error) << text;
  }
}

RC_GTEST_PROP(Flags, QuotedWordsComeBack, ()) {
  const auto letter = rc::gen::elementOf(std::string("a-= '\"\\$`*;#~("));
  const auto words = *rc::gen::container<Words>(rc::gen::container<std::string>(letter));
  RC_ASSERT(expand_flags("", replace_all(shell_join(words), "$", "$$"), "/", {}) == words);
}

TEST(Scan, FindsIncludesAndNamespacesOutsideComments) {
  const Mentions found = mentions_in(
      "\xEF\xBB\xBF# include <a.h>\r\n// #include <b.h>\n/*\n#include <c.h>\n*/\n"
      "#if __has_include( \"d.h\" )\n#include_next<e.h>\n"
      "TORCH_LIBRARY(\n  one, m)\n STABLE_TORCH_LIBRARY_FRAGMENT(two, m)\nTORCH_LIBRARY_IMPL(x, "
      "m)");
  Words names;
  for (const auto& [name, is_quoted] : found.includes)
    names.push_back(name + (is_quoted ? "q" : ""));
  EXPECT_THAT(names, ElementsAre("a.h", "d.hq", "e.h"));
  EXPECT_THAT(found.namespaces, ElementsAre(Pair("one", false), Pair("two", true)));
}

TEST(Scan, KnowsWhenAMacroNamesTheHeader) {
  EXPECT_TRUE(mentions_in("#define H <a.h>\n#include H").has_computed_include);
  EXPECT_FALSE(mentions_in("#ifdef __has_include\n#include <a.h>").has_computed_include);
}

RC_GTEST_PROP(UniqueSymbols, ADamagedLibraryKeepsItsSize, (const std::string& noise)) {
  const std::string library = "\177ELF\2" + noise + std::string(64, '\1');
  RC_ASSERT(without_unique_symbols(library).size() == library.size());
}

RC_GTEST_PROP(Scan, AnIncludeIsFoundAfterAnyLineComment, (const std::string& noise)) {
  const Mentions found = mentions_in("//" + replace_all(noise, "\n", "") + "\n#include <a.h>");
  RC_ASSERT(found.includes.size() == 1U && found.includes[0].name == "a.h");
}

RC_GTEST_PROP(Request, AnyTextComesBack, (const std::string& noise)) {
  const std::string text = replace_all(noise, {"\0", 1}, "");
  RC_ASSERT(parse_request("main.cpp=" + text + '\0' + '\0').inline_sources.at("main.cpp") == text);
}

RC_GTEST_PROP(Record, ComesBackWholeOrNotAtAll, (const Words& words, const std::string& text)) {
  const Digest key = digest_of("key");
  const std::string bytes = encode({.error = text, .own_files = words}, key);
  const Record back = decode_record(bytes, key).value_or(Record{.error = "lost"});
  RC_ASSERT(back.error == text && back.own_files == words);
  RC_ASSERT(!decode_record(bytes, digest_of("another key")));
  RC_ASSERT(!decode_record(bytes.substr(0, *rc::gen::inRange<size_t>(0, bytes.size())), key));
}

TEST(Stored, TheRecordOfALibrary) {
  EXPECT_FALSE(decode_record(read_file("stored/1/library.record"), {}));
  const Record record = decode_record(read_file("stored/2/library.record"), {}).value_or(Record{});
  EXPECT_EQ(record.library, "0123456789abcdef0123456789abcdef.so");
  EXPECT_EQ(format_target_list(record.choices.targets), "8.0;9.0+PTX");
  EXPECT_THAT(record.prerequisites, ElementsAre("/torch/include"));
}

}  // namespace
}  // namespace cubake::load
