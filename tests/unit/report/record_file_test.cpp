#include "report/record_file.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "report/report.h"
#include "report/tally.h"
#include "support/error.h"
#include "unit/report/builds.h"

namespace cubake {

TEST(RecordFile, AnyBytesComeBackPrintable) {
  EXPECT_TRUE(rc::check([](const std::string& name) {
    BuildRecord record = two_target_build();
    record.commands[0].source = name;
    const std::string text = encode_record(record);
    const BuildRecord read = decode_record(text);
    RC_ASSERT(read.commands[0].source == printable(name));
    RC_ASSERT(encode_record(read) == text);
  }));
}

TEST(RecordFile, WhatIsMalformedIsNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "it is not a build record"},
      {R"({"version":2,"build":{}})", "another version of cubake wrote it"},
      {R"({"version":1,"build":{"wall":"x"}})", "bad \"wall\""},
      {R"({"version":1,"build":{"wall":1e300}})", "bad \"wall\""},
      {R"({"version":1,"build":{"steps":[{}]}})", "bad \"command\""},
      {R"({"version":1,"build":{"commands":[{}],"steps":[{"after":[1]}]}})", "bad \"after\""},
  };
  for (const auto& [text, message] : cases) {
    try {
      decode_record(text);
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_STREQ(error.what(), message);
    }
  }
}

TEST(RecordFile, ADamagedRecordIsRefusedOrMakesAReport) {
  const std::string sound = encode_record(two_target_build());
  EXPECT_TRUE(rc::check([&] {
    std::string text = sound;
    text[*rc::gen::inRange<size_t>(0, text.size())] = *rc::gen::elementOf(std::string("09-e\"x"));
    BuildRecord record;
    try {
      record = decode_record(text);
    } catch (const Error&) {
      return;
    }
    RC_ASSERT(report_json(make_report(record, {})).ends_with("}\n"));
  }));
}

TEST(Summary, CountsOnlyCompilesThatTheBuildAskedFor) {
  BuildRecord record = two_target_build();
  add_command(record, "hit.cu", 0, 1, CommandEnd::kCached);
  add_command(record, "odd.cu", 0, 1, CommandEnd::kPassedThrough);
  record.commands[add_command(record, "guess.cu", 0, 1, CommandEnd::kCached)].requested = -1;
  record.commands[add_command(record, "a.so", 0, 1, CommandEnd::kPassedThrough)].is_compile = false;
  record.steps[0].end = StepEnd::kRetried;
  record.steps[1].end = StepEnd::kCached;
  const std::string json = summary_json(record);
  EXPECT_TRUE(contains(json, R"({"total": 3, "cached": 1, "passed_through": 1})")) << json;
  EXPECT_TRUE(contains(json, R"({"run": 3, "cached": 1, "retried": 1, "remote": 0})")) << json;
}

}  // namespace cubake
