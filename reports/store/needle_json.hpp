// The `needle` field of a result line, and of a search in bisect.json.
#pragma once

#include "reports/store/json.hpp"
#include "reports/store/needle_record.hpp"

namespace attndiff {

Json needle_probe_json(const NeedleProbe& probe);
Json needle_finding_json(const NeedleFinding& finding);

/// Both throw InputError or a Json::exception for damage.
NeedleProbe read_needle_probe(const Json& json);
NeedleFinding read_needle_finding(const Json& json);

}  // namespace attndiff
