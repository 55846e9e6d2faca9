// A result as a line of results.jsonl, without its newline.
#pragma once

#include <string>

#include "reports/store/result.hpp"

namespace attndiff {

std::string result_line(const Result& result);

/// The same in two steps. The first is the dear one, and leaves out the verdict, its message, the
/// checks and the command, which may still change.
class ResultDraft {
 public:
  explicit ResultDraft(const Result& result);
  std::string line(const Result& result) const;

 private:
  std::string identity_;
  std::string setting_;
  std::string findings_;
};

/// `extension` is that of the run, or null. Throws InputError.
Result parse_result(const std::string& line, const Extension* extension);

}  // namespace attndiff
