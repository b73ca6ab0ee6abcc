#include "gpu/target.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/error.h"

namespace cubake {
namespace {

TEST(TargetList, TakesEverySpelling) {
  const std::pair<const char*, const char*> cases[] = {
      {"10.0f", "10.0f"},
      {"9.0a", "9.0a"},
      {"8.6+PTX", "8.6+PTX"},
      {"8.0 9.0", "8.0;9.0"},
      {"8.0;9.0", "8.0;9.0"},
      {"9.0,8.0", "8.0;9.0"},
      {"86", "8.6"},
      {"sm_86", "8.6"},
      {"SM86", "8.6"},
      {"compute_120a", "12.0a"},
      {"Ampere", "8.0;8.6"},
      {"ampere+tegra", "8.7"},
      {"Hopper+PTX", "9.0+PTX"},
      {" 8.6 ;; 86\r\n", "8.6"},
  };
  for (const auto& [typed, normal] : cases) {
    EXPECT_EQ(format_target_list(parse_target_list(typed)), normal) << typed;
  }
}

TEST(TargetList, NamesTheItemThatItRefuses) {
  for (const std::string item :
       {"8", "8.", ".86", "8.60", "8.6.1", "9.0b", "9.0af", "sm_", "sm_8.6", "-86", "086", "1000",
        "+PTX", "H100", "99999999999999999999"}) {
    EXPECT_THAT([&] { parse_target_list("8.0;" + item); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("'" + item + "'")));
  }
}

RC_GTEST_PROP(TargetList, ReadsWhatItWrites, ()) {
  const std::vector<ListedTarget> list = {
      {{*rc::gen::inRange(30, 1000), *rc::gen::element('\0', 'a', 'f')},
       *rc::gen::arbitrary<bool>()}};
  RC_ASSERT(parse_target_list(format_target_list(list)) == list);
}

}  // namespace
}  // namespace cubake
