#pragma once

#include <string>
#include <vector>

#include "harness/cli/shared_flags.hpp"
#include "harness/sweep/merge_shards.hpp"

namespace attndiff::merge_command {

struct Arguments {
  std::vector<std::string> folders;
  OutputFolder out;
  GateFiles gate;
};

inline void add_flags(CLI::App& command, Arguments& arguments) {
  command.add_option("folders", arguments.folders, "The results of every shard")->required();
  add_output_flags(command, arguments.out)->description("The folder to write")->required();
  add_gate_flags(command, arguments.gate);
}

inline int execute(const Arguments& arguments) {
  for (const std::string& folder : arguments.folders) {
    if (std::error_code error; std::filesystem::equivalent(folder, arguments.out.path, error))
      throw InputError("--out", "it is one of the folders to merge");
  }
  Session session("run", arguments.out, arguments.gate);
  return merge_shards(arguments.folders, this_program(), session);
}

}  // namespace attndiff::merge_command
