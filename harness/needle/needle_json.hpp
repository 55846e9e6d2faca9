// The `needle` field of a result line, and of a search in bisect.json.
#pragma once

#include "reports/store/json.hpp"
#include "reports/store/json_document.hpp"
#include "reports/store/search_record.hpp"

namespace attndiff {

Json needle_probe_json(const Result& result);
Json needle_finding_json(const SearchRecord& search);

/// Both attach what they read, and throw InputError for damage.
void read_needle_probe(const JsonValue& json, Result& result);
void read_needle_finding(const JsonValue& json, SearchRecord& search);

}  // namespace attndiff
