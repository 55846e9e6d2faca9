// The compiled part of fmt, from the installed headers. Debian ships it only as a shared library,
// which the machine that runs attndiff may lack.
#include <fmt/format-inl.h>

FMT_BEGIN_NAMESPACE
namespace detail {

// The templates that fmt/format.h declares and does not define.
template auto thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl<char>(locale_ref) -> char;
template auto dragonbox::to_decimal(float) noexcept -> dragonbox::decimal_fp<float>;
template auto dragonbox::to_decimal(double) noexcept -> dragonbox::decimal_fp<double>;
#if FMT_VERSION < 90000
template auto format_float(double, int, float_specs, buffer<char>&) -> int;
template auto format_float(long double, int, float_specs, buffer<char>&) -> int;
template auto snprintf_float(double, int, float_specs, buffer<char>&) -> int;
template auto snprintf_float(long double, int, float_specs, buffer<char>&) -> int;
#elif FMT_VERSION >= 100000 && FMT_VERSION < 110100
template void vformat_to(buffer<char>&, string_view, vformat_args<>::type, locale_ref);
#endif

}  // namespace detail
FMT_END_NAMESPACE
