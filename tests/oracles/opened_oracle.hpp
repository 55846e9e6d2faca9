// ATTNDIFF_TEST_ORACLE names another build of the oracle, such as a GPU's.
#pragma once

#include <dlfcn.h>

#include <cstdlib>

#include "oracles/gpu/oracle_module.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {

inline void require_done(OracleModule::Error error) {
  INFO((error != nullptr ? error : ""));
  REQUIRE(error == nullptr);
}

inline OracleModule& opened_oracle(int wave_size) {
  const char* other = std::getenv("ATTNDIFF_TEST_ORACLE");
  void* library = dlopen(other != nullptr ? other : ATTNDIFF_LIB_DIR "/cpu/liboracle.so", RTLD_NOW);
  REQUIRE(library != nullptr);
  OracleModule& oracle = *reinterpret_cast<decltype(&attndiff_oracle_module)>(
      dlsym(library, "attndiff_oracle_module"))();
  bool has_matrix_instructions = false;
  require_done(oracle.open(wave_size, &has_matrix_instructions));
  return oracle;
}

inline std::vector<RowId> rows_of_tiles(const Problem& problem, const std::vector<RowTile>& tiles) {
  std::vector<RowId> rows;
  for (const RowTile& tile : tiles) {
    for (int64_t i = 0; i < tile.count; ++i) rows.push_back(tile.row(problem.group(), i));
  }
  return rows;
}

}  // namespace attndiff
