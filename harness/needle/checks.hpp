// The names of the checks that a result of `needle` may have.
#pragma once

namespace attndiff::needle_check {

/// Whether the model passes the short prompt that the others are held against.
inline constexpr const char* kControl = "control";
/// Whether the needles came back.
inline constexpr const char* kRetrieval = "retrieval";
inline constexpr const char* kSpeed = "speed";
/// The reference does no better: the model's limit, and no fault.
inline constexpr const char* kReference = "reference";
/// The trials were too mixed to call.
inline constexpr const char* kNoise = "noise";
/// The server failed or hung.
inline constexpr const char* kServer = "server";
/// The prompt or its answer did not fit.
inline constexpr const char* kContext = "context";
/// The server had the prompts in its cache.
inline constexpr const char* kCache = "cache";
/// The model was still reasoning at --max-tokens.
inline constexpr const char* kBudget = "budget";

}  // namespace attndiff::needle_check
