// What a worker can say of its own process. Behind a launcher, the driver cannot see it.
#pragma once

#include <string_view>

#include "harness/worker/messages.hpp"

namespace attndiff {

/// The GPU, maths and system libraries that are loaded, each with the version in its file's name.
Options loaded_libraries();

/// The environment variables that steer those libraries. None can hold a secret: see the lists.
Options steering_variables();

/// Whether a name, such as HF_TOKEN or --password, suggests that its value is a secret.
bool names_secret(std::string_view name);

/// A short number or a word such as `on`, which is safe to store whatever it belongs to.
bool is_switch(std::string_view value);

}  // namespace attndiff
