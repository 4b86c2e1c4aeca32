// Atomics on floats as loops. Each turn guesses what the memory holds, and stores the result for that guess if it was
// right. Otherwise it has learnt a better guess. Some lane succeeds in every turn, so a wave cannot block itself.
#include <algorithm>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/lowering/lower_floats.h"

namespace tepui::nir {
namespace {

Value exchange_in_loop(Builder& b, const Instr& atomic, Values given) {
    TexSources copy;
    const std::span<Value> sources(copy.begin(), std::copy(given.begin(), given.end(), copy.begin()));
    const unsigned value = atomic.info().value_source;
    const Op op = atomic.atomic() == AtomicOp::FAdd   ? Op::fadd
                  : atomic.atomic() == AtomicOp::FMin ? Op::fmin
                                                      : Op::fmax;
    Instr exchange = atomic;
    exchange.imm[2] = uint32_t(AtomicOp::CompareExchange);
    const Value zero = b.constant(0, atomic.bit_size);

    // A helper lane's exchange does nothing and returns anything, so its loop might never end.
    b.begin_if(b.shader().stage() == Stage::Fragment ? b.is_helper() : b.boolean(false));
    b.begin_else({&zero, 1});
    const Value guess = b.begin_loop({&zero, 1}, Hint::Keep)[0];
    b.alu_flags = flag::exact;
    sources[value] = b.alu(op, guess, sources[value]);
    b.alu_flags = 0;
    sources[value + 1] = guess;
    const Value found = b.copy(exchange, sources);
    b.break_if(b.ieq(found, guess), {&found, 1});
    const Values exit = b.end_loop({&found, 1});
    const Value old_value = exit.empty() ? zero : exit[0];
    return b.end_if({&old_value, 1})[0];
}

} // namespace

void lower_float_atomics(Shader& shader, const std::function<bool(const Instr&)>& is_native) {
    static const OpSet atomics{Op::atomic_ssbo, Op::atomic_global, Op::atomic_shared, Op::image_atomic};
    const auto needs_loop = [&](const Instr& instr) {
        return atomics.has(instr.op) && instr.atomic() >= AtomicOp::FAdd && !(is_native && is_native(instr));
    };
    if (!shader.ops.has_any(atomics) || std::ranges::none_of(shader.instrs, needs_loop))
        return;
    lower_instructions(shader, atomics, [&](Builder& b, const Instr& instr, Values sources) {
        return needs_loop(instr) ? std::optional(exchange_in_loop(b, instr, sources)) : std::nullopt;
    });
}

} // namespace tepui::nir
