#include "config/settings.h"

#include <gmock/gmock.h>

#include "support/files.h"

namespace cubake {

TEST(Settings, AFlagBeatsAVariableWhichBeatsMaxJobsWhichBeatsTheFile) {
  const TemporaryFolder home;
  make_folders(home / ".config/cubake");
  write_file(home / ".config/cubake/cubake.toml",
             "jobs = 1\narch = [8.0, '9.0a']\nno_cache = true");
  Environment env({"HOME=" + home.path()});
  const Settings from_file = read_settings(env);
  EXPECT_EQ(from_file.jobs, 1U);
  EXPECT_EQ(from_file.arch, "8.0 9.0a");
  EXPECT_FALSE(from_file.cache);
  env = env.with("MAX_JOBS", "2");
  EXPECT_EQ(read_settings(env).jobs, 2U);
  env = env.with("CUBAKE_JOBS", " 3 ");
  EXPECT_EQ(read_settings(env).jobs, 3U);
  EXPECT_EQ(read_settings(env, {{"jobs", "4"}}).jobs, 4U);
}

TEST(Settings, ATildeIsTheHomeFolder) {
  const Environment env({"HOME=/nowhere"});
  EXPECT_EQ(read_settings(env, {{"cache-dir", "~/c"}}).cache_dir, "/nowhere/c");
}

}  // namespace cubake
