// log(exp(a) + exp(b)) in double precision, several times faster than libm.
#ifndef CC_LABELS_LOG_ADD_H_
#define CC_LABELS_LOG_ADD_H_

#include <algorithm>
#include <array>
#include <cmath>

namespace tf_ctc::cpu {

// Evaluates log(1 + exp(-d)), where d = |a - b|, by its Taylor series around
// the nearest point of a grid. Every higher derivative is a polynomial in the
// first, so a point stores only the value and the slope. The error is below
// 1e-14.
class LogAdder {
 public:
  static const LogAdder& Get() {
    static const LogAdder adder;
    return adder;
  }

  double operator()(double a, double b) const {
    const double top = std::max(a, b);
    const double distance = top - std::min(a, b);
    if (!(distance < kRange)) return top;  // Also when both are -inf.
    const int nearest = static_cast<int>(distance * kPointsPerNat + 0.5);
    const auto [value, s] = points_[nearest];
    const double h = nearest * (1.0 / kPointsPerNat) - distance;
    const double v = s - s * s;
    const double w = 1 - 2 * s;
    const double hh = h * h;
    const double low = 0.5 + w * h * (1.0 / 6);
    const double high = (1.0 / 24 - v * 0.25) + w * h * (1.0 / 120 - v * 0.1);
    return (top + (value + s * h)) + v * hh * (low + hh * high);
  }

 private:
  static constexpr int kRange = 37;  // exp(-37) is below double's last place.
  static constexpr int kPointsPerNat = 32;

  struct Point {
    double value;
    double slope;
  };

  LogAdder() {
    for (size_t i = 0; i < points_.size(); ++i) {
      const double ratio = std::exp(-static_cast<double>(i) / kPointsPerNat);
      points_[i] = {std::log1p(ratio), ratio / (1 + ratio)};
    }
  }

  std::array<Point, kRange * kPointsPerNat + 1> points_;
};

}  // namespace tf_ctc::cpu

#endif  // CC_LABELS_LOG_ADD_H_
