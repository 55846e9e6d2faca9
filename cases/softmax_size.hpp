// The sizes of a case whose calls are softmaxes over ranges of keys.
#pragma once

#include "cases/operator_type.hpp"

namespace attndiff {

/// Of that many calls, each with as many queries in a sequence.
double softmax_cost(const Case& c, int64_t queries, int64_t calls);

/// Of the case's last call, whose times are the case's.
Work softmax_work(const Case& c);

NaiveElements softmax_elements(const Case& c, int64_t queries);

/// How many times as long a case takes with the calls that read its dropout masks.
double dropout_cost_factor(const Case& c);

}  // namespace attndiff
