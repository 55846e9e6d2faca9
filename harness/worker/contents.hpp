#pragma once

#include <optional>

#include "cases/layouts/alteration.hpp"

namespace attndiff {

/// What a call's inputs hold. The default is the case itself.
struct Contents {
  Alteration queries{};
  Alteration keys{};
  bool other_page_order = false;
  /// Tokens stand in the rows that a prompt is padded with.
  bool full_window = false;
  /// Other values in every tensor, and other lengths, within the same shapes.
  bool is_other = false;
  /// Those contents as a probe of the dropout mask, which shows the keys from here on.
  std::optional<int64_t> first_probed_key{};

  bool operator==(const Contents&) const = default;
};

}  // namespace attndiff
