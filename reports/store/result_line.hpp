// A result as a line of results.jsonl, without its newline.
#pragma once

#include <string>

#include "reports/store/result.hpp"

namespace attndiff {

std::string result_line(const Result& result);

/// The same in two steps. The first is the dear one, and leaves out the verdict, its message, the
/// checks, the times and the command, which may still change.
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
Result parse_result(std::string_view line, const Extension* extension);

/// The same in two steps, of which a line that is read for a second time needs only the first.
struct ParsedResult {
  /// With a `known` case, the line's own is passed over.
  ParsedResult(std::string_view line, const Extension* extension, const Case* known = nullptr);
  void check_id() const;

  Result result;
  uint64_t id = 0;  // as the line has it
};

}  // namespace attndiff
