#include "freedreno/simulator/state.h"

#include <thread>

#include "util/error.h"
#include "util/half.h"

namespace tepui::adreno {

void ShaderState::set_const(uint32_t number, uint32_t value) {
    if (number >= const_words)
        fail(ErrorKind::Fault, "constant {} is outside the constant file", number);
    consts[number] = value;
    const_defined[number] = true;
}

void ShaderState::forget_consts() {
    const_defined.reset();
    target_aliases = {};
    preamble_ = Due;
}

void ShaderState::set_sample_positions(const runtime::SamplePattern& pattern) {
    if (pattern.count > core.max_samples)
        fail(ErrorKind::Unsupported, "the draw has {} samples in a pixel, but the chip has at most {}", pattern.count,
             core.max_samples);
    for (unsigned sample = 0; sample < pattern.count; ++sample)
        for (unsigned axis = 0; axis < 2; ++axis)
            sample_positions[sample][axis] = float(pattern.positions[sample][axis] - 0.5);
}

uint32_t ShaderState::alias_value(const Operand& source, Widen widen) const {
    const uint32_t word = source.kind == Operand::Const ? consts[source.value] : uint32_t(source.value);
    if (!source.half)
        return word;
    if (widen == Widen::Float)
        return as_bits(half_to_float(uint16_t(word)));
    return widen == Widen::Sign ? uint32_t(int16_t(word)) : uint16_t(word);
}

uint32_t ShaderState::aliased_output(unsigned target, unsigned component, Widen widen) const {
    const Operand& source = target_aliases.at(target).at(component);
    if (source.kind == Operand::None)
        fail(ErrorKind::Fault, "the launch expects an alias for rt{}.{:c}, but the preamble has set none", target,
             "xyzw"[component]);
    return alias_value(source, widen);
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
