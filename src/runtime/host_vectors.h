// Lets one build use the wide vectors of the processor that it finds itself on.
//
// Hot loops are written as plain loops over lanes, which compilers vectorise. The templates here compile such a loop,
// with all that it calls inline, once more for x86-64 processors with AVX2. Both versions compute the same bits, since
// the build forbids fusing and reordering. (GCC 12's target_clones would be shorter, but loses exceptions.)
#pragma once

#include <utility>

#ifdef __x86_64__
#define TEPUI_WIDE_VECTORS [[gnu::target("avx2,bmi,bmi2,fma,popcnt"), gnu::flatten]]
#else
#define TEPUI_WIDE_VECTORS
#endif

namespace tepui::runtime {

inline bool has_wide_vectors() {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

template <typename Work>
TEPUI_WIDE_VECTORS decltype(auto) run_with_wide_vectors(Work&& work) {
    return std::forward<Work>(work)();
}

// Calls work(), in the version that suits this processor. Whatever it calls in another file stays as it was compiled.
template <typename Work>
decltype(auto) vectorized(Work&& work) {
    if (has_wide_vectors())
        return run_with_wide_vectors(std::forward<Work>(work));
    return std::forward<Work>(work)();
}

} // namespace tepui::runtime
