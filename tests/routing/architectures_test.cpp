#include "routing/architectures.hpp"

#include <gmock/gmock.h>

namespace manymat {
namespace {

using testing::EndsWith;

TEST(Architectures, AreFoundByANameWithFeatures) {
  const Architecture* const row = find_architecture("gfx942:sramecc+:xnack-");
  ASSERT_NE(row, nullptr);
  EXPECT_EQ(row->name, "gfx942");
  EXPECT_EQ(row->wave_size, 64);
  EXPECT_EQ(find_architecture("gfx1100")->wave_size, 32);
  EXPECT_EQ(find_architecture("sm_90")->shared_kibibytes, 227);
  for (const char* name : {"", ":", "gfx94", "gfx9420", "GFX942", ":gfx942"}) {
    EXPECT_EQ(find_architecture(name), nullptr) << name;
  }
}

TEST(Architectures, AllHaveAtLeastWhatTheExecutorTests) {
  for (const Architecture& row : architectures()) {
    EXPECT_TRUE(row.wave_size == 32 || row.wave_size == 64) << row.name;
    EXPECT_GE(row.shared_kibibytes, 64) << row.name;
  }
}

TEST(Architectures, ACardRunsOnlyTheTargetsThatMatchItsFeatures) {
  const auto check = [](const char* built) {
    return check_built_for("MI300X", "gfx942:sramecc+:xnack-", built);
  };
  for (const char* built : {"gfx942", "gfx90a,gfx942", "gfx942:xnack-", "gfx942:sramecc+:xnack-"}) {
    EXPECT_TRUE(check(built).ok()) << built;
  }
  for (const char* built : {"gfx94", "gfx90a,gfx1100", "gfx942:xnack+", "gfx90a:xnack-", ","}) {
    EXPECT_THAT(check(built).message(), EndsWith("; rebuild with CMAKE_HIP_ARCHITECTURES=gfx942"));
  }
  EXPECT_THAT(check_built_for("A new card", "gfx1300", "gfx942").message(),
              EndsWith("add its row to src/routing/architectures.csv and rebuild with "
                       "CMAKE_HIP_ARCHITECTURES=gfx1300"));
}

}  // namespace
}  // namespace manymat
