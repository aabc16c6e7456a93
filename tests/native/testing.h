// A test harness small enough to build with any compiler, and no download.
#ifndef TESTS_NATIVE_TESTING_H_
#define TESTS_NATIVE_TESTING_H_

#include <cmath>
#include <cstdio>
#include <cstdlib>

#define CHECK(condition)                                                  \
  do {                                                                    \
    if (!(condition)) {                                                   \
      std::printf("%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
      std::exit(1);                                                       \
    }                                                                     \
  } while (false)

// The tolerance is absolute for small values and relative for large ones. Equal
// infinities pass, and so do two NaNs.
#define CHECK_NEAR(actual, expected, tolerance)                          \
  do {                                                                   \
    const double a_ = (actual), e_ = (expected);                         \
    if (!(a_ == e_ || (std::isnan(a_) && std::isnan(e_)) ||              \
          (std::isfinite(e_) &&                                          \
           std::fabs(a_ - e_) <= (tolerance) * (1 + std::fabs(e_))))) {  \
      std::printf("%s:%d: %s is %.12g, not %.12g\n", __FILE__, __LINE__, \
                  #actual, a_, e_);                                      \
      std::exit(1);                                                      \
    }                                                                    \
  } while (false)

#endif  // TESTS_NATIVE_TESTING_H_
