#include "harness/explain/output/reproducer_scripts.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "harness/process/installation.hpp"

namespace attndiff::explain {
namespace {

namespace fs = std::filesystem;

/// Empty if the file cannot be read, as when only a launcher's container has it.
std::string source_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

NamedFile shipped_script(const fs::path& file, const fs::path& name) {
  if (!std::ifstream(file)) throw std::runtime_error("cannot read " + file.string());
  return {name, source_of(file)};
}

/// The Python files under `folder`, each named for its place in the copy.
std::vector<NamedFile> copied_modules(const fs::path& folder) {
  std::vector<NamedFile> modules;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path& file = entry.path();
    if (file.extension() != ".py") continue;
    const fs::path place = kAdapterCopy / file.lexically_relative(folder.parent_path());
    modules.push_back(shipped_script(file, place));
  }
  return modules;
}

/// `adapter`, and whichever of the others it may import. A mere mention brings one along, so that
/// it does not matter how the import is spelled.
std::vector<NamedFile> adapter_with_siblings(const fs::path& adapter) {
  std::vector<NamedFile> modules = copied_modules(data_folder() / "adapters");
  std::string mentions = adapter.stem().string() + " __init__";
  const auto is_mentioned = [&](const NamedFile& module) {
    return mentions.find(fs::path(module.name).stem().string()) != std::string::npos;
  };
  std::vector<NamedFile> needed;
  for (auto next = std::ranges::find_if(modules, is_mentioned); next != modules.end();
       next = std::ranges::find_if(modules, is_mentioned)) {
    mentions += next->content;
    needed.push_back(std::move(*next));
    modules.erase(next);
  }
  return needed;
}

bool imports_attndiff(const fs::path& file) {
  const std::string source = "\n" + source_of(file);
  return source.find("\nfrom attndiff") != std::string::npos ||
         source.find("\nimport attndiff") != std::string::npos;
}

}  // namespace

Caller caller_of(const Implementation& implementation) {
  Caller caller{
      implementation.config().is_python() ? "function" : "plugin", implementation.path(), {}};
  const auto add_script = [&](const std::string& name) {
    caller.scripts.push_back(shipped_script(data_folder() / "python" / "reproducer" / name, name));
  };
  // Under names that a kernel's own modules are unlikely to have.
  const auto add_copy = [&](const char* module, const char* name) {
    caller.scripts.push_back(shipped_script(data_folder() / "python" / "attndiff" / module, name));
  };
  const fs::path file = caller.path.substr(0, caller.path.rfind(':'));
  const bool is_shipped = caller.path.starts_with((data_folder() / "adapters" / "").string());
  if (implementation.config().is_python() && (is_shipped || imports_attndiff(file))) {
    caller.kind = "adapter";
    caller.scripts = copied_modules(data_folder() / "python" / "attndiff");
    add_script("call_plugin.py");
    if (is_shipped) {
      std::ranges::move(adapter_with_siblings(file), std::back_inserter(caller.scripts));
      caller.path = fs::path(caller.path).lexically_relative(data_folder());
    }
  }
  for (const char* name : {"repro.py", "recorded_call.py"}) add_script(name);
  add_script("call_" + caller.kind + ".py");
  add_copy("abi.py", "plugin_abi.py");
  if (caller.kind != "function") return caller;
  add_copy("keywords.py", "function_keywords.py");
  add_copy("torch_training.py", "function_training.py");
  return caller;
}

}  // namespace attndiff::explain
