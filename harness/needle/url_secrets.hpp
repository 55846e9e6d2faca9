#pragma once

#include <string>

#include "harness/config/secrets.hpp"

namespace attndiff {

/// The password and the query's values, as written and as a server would see them.
void add_url_secrets(const std::string& url, Secrets& secrets);

}  // namespace attndiff
