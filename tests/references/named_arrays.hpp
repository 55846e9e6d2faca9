// Arrays on standard input and output. Each is a line "NAME NUMPY-TYPE SIZE..." and then its bytes.
// programs.py is the other end.
#pragma once

#include <cstdint>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

namespace attndiff {

struct NamedArray {
  std::vector<int64_t> shape;
  std::vector<double> values;
};

/// Every array must be of doubles.
inline std::map<std::string, NamedArray> read_arrays() {
  std::map<std::string, NamedArray> arrays;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream header(line);
    std::string name;
    std::string type;
    header >> name >> type;
    NamedArray& array = arrays[name];
    int64_t count = 1;
    for (int64_t size = 0; header >> size; count *= size) array.shape.push_back(size);
    array.values.resize(count);
    std::cin.read(reinterpret_cast<char*>(array.values.data()), count * int64_t{sizeof(double)});
  }
  return arrays;
}

template <typename T>
void write_array(const std::string& name, const std::vector<int64_t>& shape,
                 const std::vector<T>& values) {
  std::cout << name << (std::is_floating_point_v<T> ? " f" : " u") << sizeof(T);
  for (const int64_t size : shape) std::cout << ' ' << size;
  std::cout << '\n';
  std::cout.write(reinterpret_cast<const char*>(values.data()),
                  std::ssize(values) * int64_t{sizeof(T)});
}

}  // namespace attndiff
