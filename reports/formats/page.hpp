// The files in page/, joined at build time by embed_page.cmake.
#pragma once

#include <string_view>

namespace attndiff {

extern const std::string_view kPageBeforeData;
extern const std::string_view kPageAfterData;

}  // namespace attndiff
