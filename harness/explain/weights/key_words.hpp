// How explanations name keys, the tokens in their place, and rows.
#pragma once

#include <string>

#include "harness/explain/weights/row_reading.hpp"

namespace attndiff::explain {

/// "key 7" or "keys 64..127".
std::string keys_text(KeyRange keys);
/// "query 3 of head 1", and its sequence if there are several.
std::string row_text(const Problem& problem, const RowId& row);

/// Joined by commas, with "..." for the middle of a long list.
std::string shortened(std::vector<std::string> items);
/// "keys 0..7, 16..23".
std::string runs_text(const std::vector<KeyRange>& runs, const std::string& noun = "key");
/// "key 7 is " or "keys 0..7 are ".
std::string runs_are(const std::vector<KeyRange>& runs);

/// " of KV head 1 of sequence 2", as far as those are not the row's own.
std::string holder_text(const RowReading& reading, Holder holder);
/// Keys, or the padding or the unused slots that a filler's runs stand for.
std::string tokens_text(const RowReading& reading, Holder holder,
                        const std::vector<KeyRange>& runs);
/// "3 keys earlier".
std::string shift_text(int64_t shift);

}  // namespace attndiff::explain
