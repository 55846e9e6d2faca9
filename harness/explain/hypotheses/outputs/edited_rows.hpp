#pragma once

#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {

/// The true rows, with `edit` applied to each. It returns whether the row bears the fault's mark.
inline Guess edited(
    std::string text,
    std::function<bool(const Sample&, size_t row, std::span<double>, RowStats&)> edit) {
  return {std::move(text),
          [edit = std::move(edit)](const Sample& s, RowIndices rows) {
            Prediction prediction = true_rows(s, rows);
            for (size_t at = 0; at < rows.size(); ++at) {
              if (edit(s, rows[at], predicted_row(prediction, at), prediction.truth.stats[at]))
                prediction.is_marked = true;
            }
            return prediction;
          },
          true};
}

}  // namespace attndiff::explain
