// Addresses that are worked out in too few bits, or from the wrong index.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "harness/explain/hypotheses/stored_inputs.hpp"

namespace attndiff::explain {
namespace {

/// Real integers are never so narrow, but a fault that is scaled down for a test may be.
constexpr int kFewestBits = 10;

/// The powers of two that `size` exceeds, the largest first.
std::vector<int> exponents_below(int64_t size, int least) {
  std::vector<int> exponents;
  for (auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(size - 1))) - 1;
       bits >= least; --bits)
    exponents.push_back(bits);
  return exponents;
}

int64_t largest_kv_elements(const Sample& s) {
  if (!has_plain_tensors(s)) return 1;
  const StoredInputs stored(s);
  return std::max(stored.layouts().k.buffer_elements, stored.layouts().v.buffer_elements);
}

Guesses addresses_wrapped(const Sample& s, size_t /*row*/) {
  struct Tensors {
    const char* text;
    bool k, v;
  };
  Guesses guesses;
  for (const int bits : exponents_below(largest_kv_elements(s), kFewestBits)) {
    const int64_t limit = int64_t{1} << bits;
    for (const Tensors in :
         {Tensors{"K and V", true, true}, {"K", true, false}, {"V", false, true}}) {
      const auto add = [&](const char* what, int64_t lowest) {
        guesses.push_back(altered(
            fmt::format("offsets into {} {} at 2^{} elements ({} bytes)", in.text, what, bits,
                        limit * bytes_of(s.problem.inputs.kv_format)),
            [=](Model& m) {
              read_moved(m,
                         [=](const StoredInputs&, Role role, const ElementPlace&, int64_t offset) {
                           const bool wraps = role != Role::q && (role == Role::k ? in.k : in.v);
                           return wraps ? (offset - lowest) % (limit - lowest) + lowest : offset;
                         });
            }));
      };
      add("wrap to 0", 0);
      add("turn negative", -limit);
    }
  }
  return guesses;
}

Guesses pool_size_wrapped(const Sample& s, size_t /*row*/) {
  Guesses guesses;
  const int64_t bytes = largest_kv_elements(s) * bytes_of(s.problem.inputs.kv_format);
  for (const int bits : exponents_below(bytes + 1, kFewestBits)) {
    guesses.push_back(altered(
        fmt::format(
            "the size of K and V in bytes is taken modulo 2^{}, and loads past that give zeros",
            bits),
        [bits](Model& m) {
          read_moved(m, [bits](const StoredInputs& stored, Role role, const ElementPlace&,
                               int64_t offset) {
            const auto& [format, shape, strides, start, elements] = stored.layout(role);
            int64_t extent = 1;
            for (size_t i = 0; i < shape.size(); ++i) extent += (shape[i] - 1) * strides[i];
            const bool is_loaded =
                role == Role::q ||
                offset * bytes_of(format) < extent * bytes_of(format) % (int64_t{1} << bits);
            return is_loaded ? std::optional(offset) : std::nullopt;
          });
        }));
  }
  return guesses;
}

Guesses page_ids_truncated(const Sample& s, size_t /*row*/) {
  if (!has_page_table(s)) return {};
  Guesses guesses;
  for (const int bits : exponents_below(StoredInputs(s).layouts().k.shape[0], 1)) {
    guesses.push_back(
        altered(fmt::format("page ids keep only their low {} bits", bits), [bits](Model& m) {
          read_pages(m, [bits](const StoredInputs& stored, int64_t sequence, int64_t position) {
            return stored.page(sequence, position / stored.page_size()) % (int64_t{1} << bits);
          });
        }));
  }
  return guesses;
}

Guesses stale_page_index(const Sample& s, size_t /*row*/) {
  if (!has_page_table(s)) return {};
  Guesses guesses;
  for (int64_t span = 2; span <= 256; span += span < 16 ? 1 : span) {
    guesses.push_back(altered(
        fmt::format("each step of {} pages reads its first page again and again", span),
        [span](Model& m) {
          read_pages(m, [span](const StoredInputs& stored, int64_t sequence, int64_t position) {
            return stored.page(sequence, position / stored.page_size() / span * span);
          });
        }));
    if (span * s.axes.page_size >= s.axes.kv_len) break;
  }
  return guesses;
}

/// Reads whatever the slots hold, up to the length that `length_for` gives each sequence.
void use_key_lengths(Model& m, const std::function<int64_t(int64_t)>& length_for) {
  if (!has_plain_tensors(m.sample)) return;
  for (int64_t i = 0; i < std::ssize(m.problem.sequences); ++i)
    m.problem.sequences[i].kv = length_for(i);
  read_moved(m,
             [](const StoredInputs&, Role, const ElementPlace&, int64_t offset) { return offset; });
}

Guesses lengths_ignored(const Sample& s, size_t /*row*/) {
  if (!has_plain_tensors(s) || s.axes.layout == Layout::dense) return {};
  return {
      altered("every sequence is taken to have as many keys as the longest",
              [](Model& m) { use_key_lengths(m, [&](int64_t) { return m.sample.axes.kv_len; }); }),
      altered("the padding after the keys is taken for keys", [](Model& m) {
        const Case& c = m.sample.axes;
        if (c.layout == Layout::right_padded)
          use_key_lengths(m, [&](int64_t) { return c.kv_len + c.padding; });
      })};
}

Guesses sequence_index_wrapped(const Sample& s, size_t /*row*/) {
  if (!has_plain_tensors(s) || s.axes.layout == Layout::dense) return {};
  Guesses guesses;
  for (int64_t count = 1; count < s.axes.batch; count *= 2) {
    guesses.push_back(altered(
        fmt::format("sequence b has as many keys as sequence b mod {}", count), [count](Model& m) {
          use_key_lengths(
              m, [&](int64_t sequence) { return m.sample.problem.sequences[sequence % count].kv; });
        }));
  }
  return guesses;
}

}  // namespace

Hypotheses address_hypotheses() {
  return {{"addresses-wrapped", addresses_wrapped},
          {"pool-size-wrapped", pool_size_wrapped},
          {"page-ids-truncated", page_ids_truncated},
          {"stale-page-index", stale_page_index},
          {"lengths-ignored", lengths_ignored},
          {"sequence-index-wrapped", sequence_index_wrapped}};
}

}  // namespace attndiff::explain
