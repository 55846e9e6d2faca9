// A host plug-in, driven through the C interface as a worker would.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "attndiff/plugin.h"
#include "tests/kernels/laid_out.hpp"

namespace attndiff::testing {

struct LoadedPlugin {
  explicit LoadedPlugin(const std::string& file, const std::vector<attndiff_option>& options = {}) {
    void* library = dlopen((ATTNDIFF_LIB_DIR "/" + file).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw std::runtime_error(dlerror());
    table = reinterpret_cast<decltype(&attndiff_plugin_entry)>(
        dlsym(library, "attndiff_plugin_entry"))(ATTNDIFF_ABI_VERSION);
    described = table->describe(options.data(), std::ssize(options), &description, fresh_reply());
  }

  int32_t supports(const attndiff_call& call) {
    expect_ok(described);
    return table->supports(description.self, &call, fresh_reply());
  }

  /// Throws if any step fails.
  std::vector<float> run(const Scenario& scenario) { return run_on(LaidOut(scenario)); }

  std::vector<float> run_on(const LaidOut& data) {
    expect_ok(execute(data.call()));
    return data.output();
  }

  /// Returns the status of `enqueue`, and throws if an earlier step fails.
  int32_t execute(attndiff_call call) {
    expect_ok(supports(call));
    void* plan = nullptr;
    if (table->prepare) expect_ok(table->prepare(description.self, &call, &plan, fresh_reply()));
    std::vector<unsigned char> workspace(reply.workspace_bytes, 0xFF);
    call.workspace = workspace.data();
    call.workspace_bytes = workspace.size();
    const int32_t status = table->enqueue(description.self, plan, &call, fresh_reply());
    if (table->release) table->release(description.self, plan);
    return status;
  }

  bool said(const std::string& words) const {
    return std::string(reply.message).find(words) != std::string::npos;
  }

  attndiff_reply* fresh_reply() {
    reply = {};
    reply.size = sizeof reply;
    return &reply;
  }

  void expect_ok(int32_t status) const {
    if (status != ATTNDIFF_OK) throw std::runtime_error(reply.message);
  }

  const attndiff_plugin* table = nullptr;
  attndiff_description description{};
  attndiff_reply reply{};
  int32_t described = ATTNDIFF_ERROR;
};

}  // namespace attndiff::testing
