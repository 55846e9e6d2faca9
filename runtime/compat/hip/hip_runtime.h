// Stands in for HIP's header of this name under nvcc and host compilers. Not for hipcc.
#pragma once

#include "runtime/hip.hpp"
