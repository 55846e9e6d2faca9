// A search for two blocks of a dropout mask that are equal, at any distance. A wrong stride, or an
// index that is added to the number of a tile, gives such copies where no list of likely distances
// looks.
//
// Two blocks that share no weight are independent, so a given block equals another with its own
// probability, which is known but for the rate. Blocks on a grid are sought everywhere, if that
// probability is under kFalseAlarms over the number of pairs at every honest rate.
#pragma once

#include <optional>

#include "oracles/dropout/mask_statistics.hpp"

namespace attndiff {

struct CopiedBlock {
  RowId first;  // the first row of each
  RowId second;
  std::string fault;
};

std::optional<CopiedBlock> find_copied_block(const KeptWeights& mask, DropRates rates);

}  // namespace attndiff
