// The TMU's queues, and its plain memory accesses. Textures and images are in tmu_texture.cpp.
#include "broadcom/simulator/tmu.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "util/bits.h"
#include "util/error.h"

namespace tepui::qpu {
namespace {

// Bits 0-2 of a memory access's configuration.
struct AccessShape {
    uint8_t words, bytes;
    bool is_signed;
};
constexpr AccessShape access_shapes[8] = {{1, 1, true},  {1, 2, true},  {2, 4, false}, {3, 4, false},
                                          {4, 4, false}, {1, 1, false}, {1, 2, false}, {1, 4, false}};
constexpr uint32_t per_pixel_access = 1 << 7;

// The hardware fetches a vector from one 16-byte line, and wraps around within it.
void check_alignment(uint32_t address, AccessShape shape) {
    if (address % shape.bytes != 0)
        fail(ErrorKind::Fault, "address 0x{:x} is not a multiple of {}", address, shape.bytes);
    if (address % 16 + shape.words * shape.bytes > 16)
        fail(ErrorKind::Fault, "the vector of {} words at 0x{:x} crosses a 16-byte boundary", shape.words, address);
}

// Spills and most buffer accesses take one word in each lane, side by side, and can be done as a single copy.
bool is_one_row(const Value& addresses, LaneMask lanes, AccessShape shape) {
    const uint32_t first = addresses.lanes[0];
    return lanes == all_lanes && shape.words == 1 && shape.bytes == 4 && first % 4 == 0 &&
           lanes_where([&](unsigned lane) { return addresses.lanes[lane] != first + 4 * lane; }) == 0;
}

} // namespace

void Tmu::reset() {
    finish_request();
    memory_config_ = ~0U;
    result_count_ = results_from_before_switch_ = 0;
    has_unwaited_writes_ = false;
    reads_since_switch_ = 1;
    unsure_read_at_.reset();
    write_total_ = 0;
    requests_ = 0;
    if (!undefined_spills_.empty())
        undefined_spills_.clear();
}

void Tmu::finish_request() {
    parameters_written_ = data_count_ = config_count_ = write_count_ = 0;
}

void Tmu::configure(uint32_t word) {
    if (config_count_ == config_.size())
        fail(ErrorKind::Fault, "a TMU request has more than {} configuration words", config_.size());
    config_[config_count_++] = word;
}

void Tmu::set(Parameter parameter, const Value& value) {
    if (has(parameter))
        fail(ErrorKind::Fault, "a TMU request writes one of its registers twice");
    parameters_[parameter] = value;
    parameters_written_ |= 1 << parameter;
}

void Tmu::write(Magic name, const Value& value, LaneState lanes, uint64_t instruction, uint64_t now) {
    written_at_ = instruction;
    now_ = now;
    if (++write_count_ > tmu_input_entries / threads_)
        fail(ErrorKind::Fault, "the TMU's input queue overflows: with {} threads a request may write {} registers",
             threads_, tmu_input_entries / threads_);
    switch (name) {
    case Magic::Tmu:
    case Magic::Tmud: data_[data_count_++] = value; return;
    case Magic::Tmut: return set(T, value);
    case Magic::Tmur: return set(R, value);
    case Magic::Tmui: return set(Index, value);
    case Magic::Tmub: return set(Bias, value);
    case Magic::Tmudref: return set(Reference, value);
    case Magic::Tmuoff: return set(Offset, value);
    case Magic::Tmua:
    case Magic::Tmuau: access_memory(value, lanes); break;
    case Magic::Tmul:
        data_[data_count_++] = value;
        access_texture(name, lanes);
        break;
    case Magic::Tmus:
    case Magic::Tmuscm:
    case Magic::Tmusf:
    case Magic::Tmuslod:
        set(S, value);
        access_texture(name, lanes);
        break;
    default: fail(ErrorKind::Fault, "the simulator does not model {}", magic_infos[unsigned(name)].name);
    }
    ++requests_;
    finish_request();
}

Value& Tmu::push_result() {
    // An ldtmu that stalls has not yet made room for a request in the same instruction.
    if (result_count_ + (unsure_read_at_ == written_at_ ? 1U : 0U) >= tmu_output_entries / threads_)
        fail(ErrorKind::Fault, "the TMU's output queue overflows: with {} threads it holds {} results", threads_,
             tmu_output_entries / threads_);
    Result& result = results_[(first_result_ + result_count_++) % results_.size()];
    result.ready_at = now_ + latency;
    result.value.fill(0);
    return result.value;
}

uint64_t Tmu::read(Value& result, uint64_t instruction, bool needs_switch) {
    if (result_count_ == 0)
        fail(ErrorKind::Fault, "ldtmu would wait for ever: no result is outstanding");
    if (results_from_before_switch_ > 0)
        --results_from_before_switch_;
    else if (needs_switch)
        fail(ErrorKind::Fault, "ldtmu waits for a request that no thread switch has followed");
    if (reads_since_switch_++ != 0)
        unsure_read_at_ = instruction;
    const Result& oldest = results_[first_result_];
    first_result_ = (first_result_ + 1) % results_.size();
    --result_count_;
    result.take(oldest.value);
    return oldest.ready_at;
}

void Tmu::note_write() {
    has_unwaited_writes_ = true;
    writes_done_at_ = now_ + latency;
}

void Tmu::remember_write(const Value& addresses, LaneMask lanes, uint32_t bytes) {
    latest_writes_[write_total_++ % latest_writes_.size()] = {addresses.lanes, lanes, bytes};
}

bool Tmu::has_lately_written(uint32_t address) const {
    if (write_total_ == 0)
        return false;
    const auto holds_it = [address](const Written& write) {
        const auto covers = [&](unsigned lane) { return address - (write.addresses[lane] & ~3U) < write.bytes; };
        return (write.lanes & lanes_where(covers)) != 0;
    };
    const auto count = ptrdiff_t(std::min<size_t>(write_total_, latest_writes_.size()));
    return std::any_of(latest_writes_.begin(), latest_writes_.begin() + count, holds_it);
}

uint64_t Tmu::wait_for_writes() {
    return std::exchange(has_unwaited_writes_, false) ? writes_done_at_ : 0;
}

void Tmu::check_switch() const {
    if (write_count_ > 0 || config_count_ > 0)
        fail(ErrorKind::Fault, "the thread gives up the QPU in the middle of a TMU request");
}

void Tmu::check_idle(const char* when) const {
    if (result_count_ > 0)
        fail(ErrorKind::Fault, "{} TMU results are unread {}", result_count_, when);
    if (has_unwaited_writes_)
        fail(ErrorKind::Fault, "a store is outstanding {}: tmuwt is missing", when);
}

// A configuration word holds a byte for each of the next four accesses. Once those are used up, the byte is 0xff: a
// plain access to one 32-bit word in each live pixel.
void Tmu::access_memory(const Value& addresses, LaneState lanes) {
    if (parameters_written_ != 0 || config_count_ > 1)
        fail(ErrorKind::Fault, "a memory access follows the parameters of an unfinished texture lookup");
    if (config_count_ == 1 && memory_config_ != ~0U)
        fail(ErrorKind::Fault, "a configuration word replaces one whose bytes are not used up");
    const uint32_t config = config_count_ == 1 ? config_[0] : memory_config_;
    memory_config_ = config >> 8 | 0xff000000;

    const LaneMask active = lanes.written & (config & per_pixel_access ? lanes.live : whole_quads(lanes.live));
    const uint32_t type = get_field(config, 0, 3), operation = get_field(config, 3, 4);
    addresses.require(active, "an address");
    const bool is_atomic = operation != tmu_regular_operation;
    if (is_atomic && (access_shapes[type].bytes != 4 || access_shapes[type].words != std::max<uint8_t>(data_count_, 1)))
        fail(ErrorKind::Fault, "an atomic's type must be a 32-bit word for each of its operands");
    if (is_atomic || data_count_ > 0)
        remember_write(addresses, active, is_atomic ? 4 : 4 * data_count_);
    if (is_atomic)
        update_memory(addresses, active, operation);
    else if (data_count_ > 0)
        store_memory(addresses, active, type, lanes.is_scratch);
    else
        load_memory(addresses, active, type);
}

// Nearly always, all lanes make aligned accesses to whole words of one buffer that holds nothing undefined. This finds
// that buffer, so that they need no further checks. Otherwise it gives null.
runtime::Region* Tmu::find_plain_region(const Value& addresses, LaneMask lanes, uint32_t bytes) const {
    if (lanes == 0 || bytes < 4 || !undefined_spills_.empty())
        return nullptr;
    runtime::Region* region = memory_.find(addresses.lanes[std::countr_zero(lanes)], bytes);
    if (region == nullptr || region->tracks_undefined())
        return nullptr;
    const auto first = uint32_t(region->address());
    const auto last_offset = uint32_t(std::min<uint64_t>(region->size() - bytes, UINT32_MAX - first));
    const LaneMask bad = lanes_where([&](unsigned lane) {
        const uint32_t address = addresses.lanes[lane];
        return (address - first > last_offset) | (address % 4 != 0) | (address % 16 + bytes > 16);
    });
    return (bad & lanes) == 0 ? region : nullptr;
}

void Tmu::load_memory(const Value& addresses, LaneMask lanes, uint32_t type) {
    const AccessShape shape = access_shapes[type];
    const runtime::Region* plain = find_plain_region(addresses, lanes, shape.words * shape.bytes);
    const bool one_row = undefined_spills_.empty() && is_one_row(addresses, lanes, shape);
    if (!one_row && !plain)
        for_each_bit(lanes, [&](unsigned lane) { check_alignment(addresses.lanes[lane], shape); });
    for (unsigned word = 0; word < shape.words; ++word) {
        Value& result = push_result();
        if (one_row && memory_.read(addresses.lanes[0], &result.lanes, sizeof(Lanes)))
            return;
        result.spoil(~lanes, {Origin::MaskedLane});
        const auto address_of = [&](unsigned lane) { return uint64_t{addresses.lanes[lane]} + 4 * word; };
        if (plain) {
            const uint8_t* const bytes = plain->bytes().data();
            const uint64_t first = plain->address();
            for_each_bit(
                lanes, [&](unsigned lane) { std::memcpy(&result.lanes[lane], bytes + (address_of(lane) - first), 4); });
            continue;
        }
        for_each_bit(lanes, [&](unsigned lane) {
            const uint64_t address = address_of(lane);
            uint32_t& loaded = result.lanes[lane];
            if (!(shape.bytes == 4 ? memory_.read(address, &loaded, 4) : memory_.read(address, &loaded, shape.bytes)))
                result.spoil(1 << lane, {Origin::UnwrittenMemory});
            if (const auto spill = undefined_spills_.find(uint32_t(address)); spill != undefined_spills_.end())
                result.spoil(1 << lane, spill->second);
            if (shape.is_signed)
                loaded = uint32_t(sign_extend(loaded, 8 * shape.bytes));
        });
    }
}

void Tmu::store_memory(const Value& addresses, LaneMask lanes, uint32_t type, bool is_scratch) {
    const AccessShape shape = access_shapes[type];
    if (data_count_ != shape.words)
        fail(ErrorKind::Fault, "a store of {} words follows {} writes to tmud", shape.words, data_count_);
    note_write();
    const auto is_defined = [lanes](const Value& data) { return (data.undefined & lanes) == 0; };
    if (std::all_of(data_.begin(), data_.begin() + data_count_, is_defined) && undefined_spills_.empty()) {
        if (is_one_row(addresses, lanes, shape))
            return memory_.write(addresses.lanes[0], &data_[0].lanes, sizeof(Lanes));
        const runtime::Region* plain = find_plain_region(addresses, lanes, shape.words * shape.bytes);
        if (plain && !plain->read_only)
            return for_each_bit(lanes, [&](unsigned lane) {
                uint8_t* const bytes = plain->at(addresses.lanes[lane], 4).data();
                for (size_t word = 0; word < shape.words; ++word)
                    std::memcpy(bytes + 4 * word, &data_[word].lanes[lane], 4);
            });
    }
    for_each_bit(lanes, [&](unsigned lane) {
        check_alignment(addresses.lanes[lane], shape);
        for (unsigned word = 0; word < shape.words; ++word) {
            const uint64_t address = uint64_t{addresses.lanes[lane]} + 4 * word;
            const bool defined = (data_[word].undefined >> lane & 1) == 0;
            // Scratch and shared memory may carry an undefined value; it faults where it is used.
            const bool is_tracked = memory_.writable(address, shape.bytes).tracks_undefined();
            if (defined || is_tracked)
                undefined_spills_.erase(uint32_t(address));
            else if (is_scratch)
                undefined_spills_[uint32_t(address)] = data_[word].origin;
            else
                data_[word].require(1 << lane, "a stored value");
            memory_.write(address, &data_[word].lanes[lane], shape.bytes, defined || !is_tracked);
        }
    });
}

Tmu::AtomicOperands Tmu::atomic_operands(uint32_t operation, unsigned lane) const {
    using runtime::AtomicOp;
    // By the TMU's operation code.
    static constexpr AtomicOp with_data[] = {
        AtomicOp::Add,  AtomicOp::Sub,  AtomicOp::Exchange, AtomicOp::CompareExchange,
        AtomicOp::UMin, AtomicOp::UMax, AtomicOp::SMin,     AtomicOp::SMax,
        AtomicOp::And,  AtomicOp::Or,   AtomicOp::Xor};
    // Operations 8 to 10 without data increment, decrement and invert.
    if (data_count_ == 0 && operation >= 8 && operation <= 10)
        return {operation == 10 ? AtomicOp::Xor : AtomicOp::Add, operation == 8 ? 1 : ~0U, 0};
    if (operation >= std::size(with_data) || data_count_ != (with_data[operation] == AtomicOp::CompareExchange ? 2 : 1))
        fail(ErrorKind::Fault, "TMU operation {} with {} words of data is not an atomic", operation, data_count_);
    for (unsigned i = 0; i < data_count_; ++i)
        data_[i].require(1 << lane, "an atomic's operand");
    return {with_data[operation], data_[data_count_ - 1].lanes[lane], data_[0].lanes[lane]};
}

void Tmu::update_memory(const Value& addresses, LaneMask lanes, uint32_t operation) {
    Value& result = push_result();
    result.spoil(~lanes, {Origin::MaskedLane});
    for_each_bit(lanes, [&](unsigned lane) {
        const uint32_t address = addresses.lanes[lane];
        const AtomicOperands atomic = atomic_operands(operation, lane);
        if (!memory_.writable(address, 4).is_defined(address, 4))
            result.spoil(1 << lane, {Origin::UnwrittenMemory});
        result.lanes[lane] = memory_.atomic(atomic.op, address, atomic.operand, atomic.compare);
    });
}

} // namespace tepui::qpu
