// IEEE half precision, in arithmetic that every compiler has.
#include <algorithm>
#include <cmath>

#include "api.hpp"

namespace npumux {
namespace {

constexpr int SIGN = 0x8000;
constexpr int INFINITE = 0x7c00;
constexpr int QUIET_NAN = 0x7e00;
constexpr int FRACTION_BITS = 10;
constexpr int LEAST_EXPONENT = -14;

}  // namespace

float api::aclFloat16ToFloat(aclFloat16 value) {
  const int bits = value & ~SIGN;
  // Each binade above the subnormals adds one to the exponent field and doubles the step.
  const int doublings = std::max((bits >> FRACTION_BITS) - 1, 0);
  const auto steps = static_cast<float>(bits - (doublings << FRACTION_BITS));
  float magnitude = std::ldexp(steps, doublings + LEAST_EXPONENT - FRACTION_BITS);
  if (bits >= INFINITE) magnitude = bits == INFINITE ? INFINITY : NAN;
  return (value & SIGN) != 0 ? -magnitude : magnitude;
}

aclFloat16 api::aclFloatToFloat16(float value) {
  int bits = std::isnan(value) ? QUIET_NAN : INFINITE;
  if (std::isfinite(value)) {
    const int exponent = std::max(std::ilogb(value), LEAST_EXPONENT);
    const float steps = std::nearbyint(std::ldexp(std::fabs(value), FRACTION_BITS - exponent));
    bits = std::min(((exponent - LEAST_EXPONENT) << FRACTION_BITS) + static_cast<int>(steps),
                    INFINITE);
  }
  return static_cast<aclFloat16>(std::signbit(value) ? bits | SIGN : bits);
}

}  // namespace npumux
