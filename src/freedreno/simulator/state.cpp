#include "freedreno/simulator/state.h"

#include <thread>

#include "util/error.h"

namespace tepui::adreno {

void ShaderState::set_const(uint32_t number, uint32_t value) {
    if (number >= const_words)
        fail(ErrorKind::Fault, "constant {} is outside the constant file", number);
    consts[number] = value;
    const_defined[number] = true;
}

void ShaderState::forget_consts() {
    const_defined.reset();
    preamble_ = Due;
}

void ShaderState::set_sample_positions(const runtime::SamplePattern& pattern) {
    if (pattern.count > sample_positions.size())
        fail(ErrorKind::Unsupported, "the draw has {} samples in a pixel, but the chip has at most {}", pattern.count,
             sample_positions.size());
    for (unsigned sample = 0; sample < pattern.count; ++sample)
        for (unsigned axis = 0; axis < 2; ++axis)
            sample_positions[sample][axis] = float(pattern.positions[sample][axis] - 0.5);
}

// These use the compilers' built-in functions because a std::atomic member could not be copied.
bool ShaderState::claim_preamble() {
    for (;; std::this_thread::yield()) {
        uint32_t state = __atomic_load_n(&preamble_, __ATOMIC_ACQUIRE);
        if (state == Done)
            return false;
        if (state == Due &&
            __atomic_compare_exchange_n(&preamble_, &state, Running, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return true;
    }
}

void ShaderState::finish_preamble(bool completed) {
    __atomic_store_n(&preamble_, completed ? Done : Due, __ATOMIC_RELEASE);
}

} // namespace tepui::adreno
