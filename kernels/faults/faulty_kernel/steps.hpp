// The steps of the faulty kernel that a fault can alter, in the order in which they come. The
// kernel fills one in as a sound kernel would, shows it to the fault's `at`, and goes on with what
// is left.
#pragma once

#include <cmath>

#include "kernels/faults/fault.hpp"
#include "kernels/faults/faulty_kernel/row.hpp"

namespace attndiff::faults::step {

/// On the host, before anything is launched.
struct Schedule {
  int64_t keys_in_split;  // unless the call asks for a number of splits
  int64_t splits_after_merge;
};

struct KvHead {
  const Row& row;
  int64_t value;
};

/// The queries whose keys decide which tiles a row loops over.
struct QueryTile {
  int64_t first, last;
};

struct SplitStart {
  const Row& row;
  const KeyRange tiles;
  const float* const left_in_workspace;  // where the sums will go
  bool is_written;
  float maximum;
  float* const sums;  // of values, by channel
};

/// Which key to read from K or V.
struct Lookup {
  const Row& row;
  const bool is_v;
  int64_t key;
};

/// Where that key is. Null reads as zeros.
struct Address {
  ATTNDIFF_HOST_DEVICE int64_t offset() const { return value - base; }

  const Row& row;
  const bool is_v;
  uint8_t* const base;
  const int64_t tensor_bytes;
  uint8_t* value;
};

/// One channel of q and of a key.
struct Product {
  const Row& row;
  float q, k;
};

/// Minus infinity hides the key. The last tile has keys past the sequence's length.
struct Score {
  const Row& row;
  const int64_t key;
  const KeyRange seen;
  float value;
};

/// The running maximum, with the scores of a new tile.
struct Maximum {
  float value;
};

/// What is subtracted from those scores.
struct Base {
  const float maximum;
  float value;
};

struct Weight {
  const Row& row;
  const int64_t key;
  float value;
};

/// Only under dropout: the rule, and the place whose random number decides on a weight.
struct Drop {
  Dropout rule;
  int64_t sequence, head, token, key;
  bool is_before_total = false;
};

/// The weight again, once it has been added to the total.
struct WeightOfValue {
  float value;
};

struct ValueRead {
  const Row& row;
  const int64_t key;
  const int64_t key_slots;  // that a sequence can address
  bool is_read;
};

struct ValueChannel {
  const Row& row;
  float value;
};

/// A weighted sum of values after each addition, both in a split and in the merge.
struct Sum {
  float value;
};

struct Merge {
  const Row& row;
  int64_t splits;
  bool has_sink;
  bool rescales;
};

/// One channel of it.
struct Output {
  const float sum, total;
  float value;
};

}  // namespace attndiff::faults::step
