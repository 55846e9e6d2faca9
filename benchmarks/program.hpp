// What the benchmark programs share.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

namespace attndiff {

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

template <typename Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Removes the flag from the arguments, and says whether it was among them.
inline bool take_flag(std::vector<std::string>& arguments, const char* flag) {
  return std::erase(arguments, flag) > 0;
}

/// The exit code of `benchmark`, which gets the program's arguments and may throw.
inline int run_benchmark(int argc, char** argv,
                         void (*benchmark)(const std::vector<std::string>&)) {
  try {
    benchmark({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}

}  // namespace attndiff
