// Selects accesses to buffers, shared memory and private arrays, atomics and barriers. All three kinds of memory are
// ordinary memory to V3D, and are reached through the TMU. A load that is the same in all lanes can use unifa instead,
// which needs no thread switch.
#include <algorithm>

#include "broadcom/compiler/selector.h"
#include "util/bits.h"

namespace tepui::v3d {
namespace {

// A vector access stays within one line of this many bytes.
constexpr uint32_t tmu_line_bytes = 16;
constexpr uint32_t max_array_bytes_per_lane = 1U << 18;

uint32_t tmu_operation(nir::AtomicOp atomic) {
    // In the order of AtomicOp: add, signed and unsigned minimum and maximum, and, or, xor, exchange, compare.
    constexpr uint8_t codes[] = {0, 6, 7, 4, 5, 8, 9, 10, 2, 3};
    return codes[unsigned(atomic)];
}

constexpr uint32_t tmu_increment = 8, tmu_decrement = 9; // with no data

// No store that comes before the load can change what it reads.
bool ignores_earlier_stores(const nir::Instr& load) {
    return load.is_pure() || load.has_flag(nir::flag::unclobbered);
}

} // namespace

// Computes the bases of scratch and shared memory at the start of the shader. Each lane's private arrays are one
// contiguous block, so that vector accesses work and indices need no scaling.
void Selector::prepare_memory() {
    using qpu::Op;
    chip_.check_limit(shader_.scratch_bytes, max_array_bytes_per_lane, "bytes of private arrays for each invocation");
    if (analysis_.uses_quads && analysis_.discards &&
        (analysis_.loads_memory || analysis_.loops != 0 || analysis_.uses_subgroups)) {
        terminated_ = b_.variable(register_class);
        b_.assign(*terminated_, in_register(constant(0)));
    }
    if (shader_.scratch_bytes != 0 || (analysis_.uses_quads && shader_.ops.has(nir::Op::load_global))) {
        // The extra line takes the accesses of inactive lanes.
        const uint32_t lane_bytes =
            align_up(shader_.scratch_bytes, tmu_line_bytes) + (analysis_.uses_quads ? tmu_line_bytes : 0);
        result_.array_bytes = lane_bytes * qpu::lane_count;
        const Scalar thread_index = compute(Op::Tidx);
        const Scalar thread = compute(Op::Smul24, thread_index, uniform(abi_.scratch_stride()));
        const Scalar lane = compute(Op::Smul24, compute(Op::Eidx), constant(lane_bytes));
        scratch_base_ =
            compute(Op::Add, thread, compute(Op::Add, lane, uniform(abi_.global_word(UniformKind::SpillAddress))));
    }
    if (shader_.stage() != Stage::Compute)
        return;
    ComputeLaunch& launch = launch_.compute;
    const uint32_t invocations = shader_.interface.workgroup_invocations();
    launch.local_index_bits = uint8_t(std::bit_width(std::max(invocations, 64U) - 1));
    launch.shared_bytes = align_up(shader_.interface.shared_bytes, tmu_line_bytes);
    if (launch.shared_bytes != 0) {
        // The hardware gives each workgroup in flight a slot number, which selects its part of the shared memory.
        const Scalar above_z =
            compute(Op::Shr, payload(device_.payload.workgroup_z_and_index), constant(uint32_t(-16)));
        const Scalar slot = compute(Op::And, above_z, constant(uint32_t(low_mask(16 - launch.local_index_bits))));
        const Scalar offset =
            multiply(slot, constant(launch.shared_bytes), launch.shared_bytes <= largest_small_factor);
        shared_base_ = compute(Op::Add, offset, uniform(abi_.global_word(UniformKind::SharedAddress)));
    }
}

// The sum of all three as two terms, which the write that starts a request can add for free. `varying` may be absent.
Selector::Address Selector::displaced(Scalar base, Scalar varying, uint32_t fixed) {
    if (fixed == 0)
        return {base, varying};
    if (varying == Scalar{})
        return {base, constant(fixed)};
    // Neighbouring accesses mostly differ only in their constant, so the sum of the other two terms is kept.
    Recent& recent = recent_[varying.id % recent_.size()];
    if (recent.block != b_.block() || recent.a != base || recent.b != varying)
        recent = {base, varying, compute(qpu::Op::Add, base, varying), b_.block()};
    return {recent.result, constant(fixed)};
}

// The address of an access, plus `displacement` bytes.
Selector::Address Selector::address_of(const nir::Instr& instr, uint32_t displacement) {
    const nir::SplitOffset split = nir::split_offset(shader_, shader_.source(instr, instr.info().offset_source));
    const uint32_t fixed = uint32_t(split.constant) + displacement;
    const Scalar varying = split.base ? plain(scalar(split.base)) : Scalar{};
    if (instr.has_flag(nir::flag::bindless)) {
        const StreamWord buffer = stream_word(shader_.source(instr, 0));
        return abi_.can_add(buffer, fixed) ? Address{uniform(buffer.plus(fixed)), varying}
                                           : displaced(uniform(buffer), varying, fixed);
    }
    // What is left of buffers is access by address.
    if (instr.info().memory == nir::Memory::Buffer)
        return split.base ? displaced(varying, {}, fixed) : Address{constant(fixed), {}};
    return displaced(instr.info().memory == nir::Memory::Shared ? shared_base_ : scratch_base_, varying, fixed);
}

// Helper lanes take part only in accesses by whole quads, which cannot be masked. So inactive lanes get an address that
// does no harm: the start of the buffer, or the spare line of scratch memory.
Selector::Address Selector::safe_for_quads(const nir::Instr& instr, const Address& address) {
    if (!is_masked() && !terminated_)
        return address;
    const Scalar harmless =
        instr.info().memory == nir::Memory::Scratch || instr.op == nir::Op::load_global
            ? compute(qpu::Op::Add, scratch_base_, constant(align_up(shader_.scratch_bytes, tmu_line_bytes)))
            : source(instr, 0);
    const Operation sum =
        address.offset == Scalar{} ? move_of(address.base) : Operation{qpu::Op::Add, address.base, address.offset};
    const mir::Operand old = in_register(harmless);
    return {compute_masked(sum, flags_for_running(), old), {}};
}

// Returns false if the load cannot go this way: unifa takes its address from the first lane, which must therefore be
// active, and it does not see the TMU's writes.
bool Selector::load_through_unifa(nir::InstrId index, const nir::Instr& instr) {
    const nir::Value offset = shader_.source(instr, instr.info().offset_source);
    const bool is_fixed = shader_.constant(offset).has_value();
    if (!device_.has_unifa || !ignores_earlier_stores(instr) || instr.bit_size != 32 ||
        instr.info().memory == nir::Memory::Shared || instr.info().memory == nir::Memory::Scratch ||
        (!is_fixed && (analysis_.divergent[offset.index()] || is_masked() || analysis_.discards)))
        return false;
    const Address address = address_of(instr, 0);
    std::array<mir::Operand, 4> words;
    for (unsigned i = 0; i < instr.components; ++i)
        result(index, i) = value_of(words[i] = b_.value(register_class));
    const bool is_sum = address.offset != Scalar{};
    const std::array sources{operand_of(address.base), is_sum ? in_register(address.offset) : mir::Operand{}};
    b_.emit(UniformLoad, mir::Builder::Operands(words.data(), instr.components),
            mir::Builder::Operands(sources.data(), is_sum ? 2 : 1));
    return true;
}

// The add_ functions append to the TMU request that is being built, and send_request() emits it.
void Selector::add_write(qpu::Magic target, Scalar value) {
    request_.push_back(operand_of(value.negated ? plain(value) : value, {.target = target}));
}

void Selector::add_word(SourceRole role, StreamWord word) {
    request_.push_back(operand_of(uniform(word), {.role = role}));
}

// Returns the TMU's code for the operation.
uint32_t Selector::add_atomic_data(const nir::Instr& instr) {
    const auto value = unsigned(instr.info().value_source);
    const uint32_t amount = constant_bits(source(instr, value)).value_or(0);
    if (instr.atomic() == nir::AtomicOp::Add && (amount == 1 || amount == ~0U))
        return amount == 1 ? tmu_increment : tmu_decrement;
    if (instr.atomic() == nir::AtomicOp::CompareExchange)
        add_write(qpu::Magic::Tmud, source(instr, value + 1));
    add_write(qpu::Magic::Tmud, source(instr, value));
    return tmu_operation(instr.atomic());
}

void Selector::add_address(const Address& address, uint32_t config) {
    add_write(config == tmu_config::plain ? qpu::Magic::Tmua : qpu::Magic::Tmuau, address.base);
    if (address.offset != Scalar{}) {
        const bool both_uniform = address.base.is_uniform && address.offset.is_uniform;
        request_.push_back(operand_of(both_uniform ? value_of(in_register(address.offset)) : address.offset,
                                      {.role = SourceRole::Addend}));
    }
    if (config != tmu_config::plain)
        add_word(SourceRole::Sideband, StreamWord::constant(config));
}

std::array<Scalar, 4> Selector::send_request(unsigned results, bool needs_mask, uint8_t detail) {
    const auto writes = unsigned(std::count_if(request_.begin(), request_.end(), [](const mir::Operand& operand) {
        return SourceBits::of(operand).role == SourceRole::Write;
    }));
    // The threads share the TMU's input queue, and a whole request must fit one thread's share.
    result_.max_threads = std::min(result_.max_threads, std::bit_floor(qpu::tmu_input_entries / writes));
    std::array<mir::Operand, 4> words;
    std::array<Scalar, 4> scalars;
    for (unsigned i = 0; i < results; ++i)
        scalars[i] = value_of(words[i] = b_.value(register_class));
    const Payload payload{.cond = needs_mask ? flags_for_mask() : qpu::Cond::Always, .detail = detail};
    mir::Instr& instr = b_.emit(TmuRequest, mir::Builder::Operands(words.data(), results), request_, payload.bits());
    // Where a switch needs a lookup, the thread count rests on this one staying.
    if ((detail & request::writes_memory) || device_.switch_needs_lookup)
        instr.flags |= mir::Instr::SideEffects;
    request_.clear();
    no_last_switch_ = results == 0                     ? "a store as its last memory access"
                      : ifs_.empty() && loops_.empty() ? nullptr
                                                       : "a last lookup in control flow";
    if (!device_.flags_survive_switch)
        forget_flags();
    return scalars;
}

void Selector::select_memory(nir::InstrId index, const nir::Instr& instr) {
    const nir::OpInfo& op = instr.info();
    if (op.value_source < 0) {
        if (instr.op != nir::Op::load_global && load_through_unifa(index, instr))
            return;
        // What is the same in all lanes may become unifa's address, which comes from the first lane even if that is a
        // helper.
        const bool whole_quads = analysis_.uses_quads || (shader_.stage() == Stage::Fragment && !is_masked() &&
                                                          !analysis_.discards && !analysis_.divergent[index]);
        const Address address = address_of(instr, 0);
        add_address(whole_quads ? safe_for_quads(instr, address) : address,
                    tmu_config::make(tmu_config::load_or_store, tmu_config::type_of(instr.components, instr.bit_size),
                                     whole_quads));
        std::copy_n(send_request(instr.components, !whole_quads,
                                 ignores_earlier_stores(instr) ? request::reads_fixed_memory : 0)
                        .begin(),
                    instr.components, &result(index));
    } else if (instr.components != 0) {
        const uint32_t operation = add_atomic_data(instr);
        const unsigned words = instr.atomic() == nir::AtomicOp::CompareExchange ? 2 : 1;
        add_address(address_of(instr, 0), tmu_config::make(operation, tmu_config::type_of(words, 32), false));
        const uint8_t dropped = analysis_.uses.count[index] == 0 ? request::drops_result : 0;
        result(index) = send_request(1, true, request::writes_memory | dropped)[0];
    } else {
        const nir::Value value = shader_.source(instr, op.value_source);
        const bool whole_quads = op.memory == nir::Memory::Scratch && analysis_.uses_quads;
        // With its address, a store must fit the thread's share of the TMU's input queue.
        const unsigned most = qpu::tmu_input_entries / threads_ - 1;
        for (unsigned first = 0; first < value.components(); first += most) {
            const unsigned count = std::min(most, value.components() - first);
            for (unsigned i = 0; i < count; ++i)
                add_write(qpu::Magic::Tmud, scalar(value, first + i));
            const Address address = address_of(instr, 4 * first);
            add_address(whole_quads ? safe_for_quads(instr, address) : address,
                        tmu_config::make(tmu_config::load_or_store, tmu_config::type_of(count, shader_.bit_size(value)),
                                         whole_quads));
            send_request(0, !whole_quads, request::writes_memory);
        }
    }
}

void Selector::select_barrier(const nir::Instr& instr) {
    b_.emit(WaitForStores, {}, {});
    const bool spans_threads = shader_.stage() == Stage::Compute && instr.scope() != nir::Scope::Subgroup &&
                               shader_.interface.workgroup_invocations() > qpu::lane_count;
    if (instr.op != nir::Op::control_barrier || !spans_threads)
        return;
    b_.emit(Barrier, {}, {});
    launch_.compute.uses_barrier = true;
}

} // namespace tepui::v3d
