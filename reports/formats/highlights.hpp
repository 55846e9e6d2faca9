// What failed and from which length: the opening of the HTML and Markdown reports.
#pragma once

#include <string>
#include <vector>

#include "reports/formats/assessment.hpp"

namespace attndiff {

/// One search that found a threshold, or the results of one implementation that fail alike.
struct Highlight {
  size_t row;         // of the shortest such result, which speaks for the rest
  std::string title;  // to follow the implementation's name: "wrong from kv_len = 522"
  std::vector<std::string> details;
};

struct Highlights {
  std::vector<Highlight> shown;  // those that fail the run come first
  int64_t omitted = 0;
};

Highlights find_highlights(const Assessment& assessment, size_t most);

}  // namespace attndiff
