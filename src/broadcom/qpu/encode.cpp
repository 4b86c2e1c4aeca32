// The encoder. It finds a read port for each source, then a row of the coding table (a *form*) for each ALU, then the
// codes of the signals and the flags. Not every Instruction has a word, because its parts compete for fields; the
// encoder then says which field is short.
#include <algorithm>
#include <utility>

#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/effects.h"
#include "broadcom/qpu/tables.h"
#include "util/error.h"

namespace tepui::qpu {
namespace {

// The form with the operation's pack and unpacks. With `swapped` it is the form for the sources in the other order.
const Form* find_form(const Device& device, Unit unit, const Alu& alu, bool swapped) {
    const FormTable& table = device.tables->units[unsigned(unit)];
    const unsigned sources = info(alu.op).source_count;
    const Unpack a = sources > 0 ? alu.sources[swapped].unpack : Unpack::None;
    const Unpack b = sources > 1 ? alu.sources[!swapped].unpack : Unpack::None;
    for (unsigned i = table.op_starts[unsigned(alu.op)]; i < table.op_starts[unsigned(alu.op) + 1]; ++i) {
        const Form& form = table.forms[i];
        if (form.pack == alu.pack && form.unpack_a == a && form.unpack_b == b)
            return &form;
    }
    return nullptr;
}

// Seven bits: the address, and the bit that says that it is a magic register. Accumulators count as magic.
std::optional<uint32_t> write_address(const Device& device, Reg reg) {
    switch (reg.file) {
    case File::None: return magic_bit | discard_address;
    case File::Rf: return reg.index < rf_count ? std::optional<uint32_t>(reg.index) : std::nullopt;
    case File::Acc:
        if (device.has_accumulators && reg.index < accumulator_count)
            return magic_bit | reg.index;
        break;
    case File::Magic:
        if (has_magic(device, Magic(reg.index)))
            return magic_bit | device.tables->magic_addresses[reg.index];
        break;
    case File::Imm: break;
    }
    return std::nullopt;
}

// One 7-bit field holds the conditions and flag writes of both ALUs. It has codes for at most two of the four, and for
// a flag update on the mul ALU only when that is alone.
std::optional<uint32_t> flags_code(const Alu& add, const Alu& mul) {
    const uint32_t add_cond = uint32_t(add.cond) - 1, mul_cond = uint32_t(mul.cond) - 1;
    const uint32_t add_write = uint32_t(add.flags), mul_write = uint32_t(mul.flags);
    if (add.cond == Cond::Always && mul.cond == Cond::Always) {
        if (add_write == 0 || mul_write == 0)
            return mul_write != 0 ? 0x10 | mul_write : add_write;
    } else if (mul.cond == Cond::Always) {
        if (add_write == 0 && !is_update(mul.flags))
            return 0x20 | add_cond << 2 | mul_write;
    } else if (mul_write == 0) {
        if (add.cond == Cond::Always)
            return is_update(add.flags) ? 0x40 | mul_cond << 4 | add_write : 0x30 | mul_cond << 2 | add_write;
        if (add_write == 0)
            return 0x40 | mul_cond << 4 | add_cond;
    }
    return std::nullopt;
}

Encoding encode_branch(const Instruction& instruction) {
    const Branch& branch = *instruction.branch;
    if (instruction.add.op != Op::Nop || instruction.mul.op != Op::Nop || instruction.signals != 0)
        return {0, "a branch cannot have ALU operations or signals"};
    if (branch.offset % int32_t(instruction_bytes) != 0)
        return {0, "a branch offset must be a multiple of 8"};
    uint64_t word = field::branch_marker.put(branch_marker) | field::branch_lanes.put(uint32_t(branch.lanes)) |
                    field::branch_target.put(uint32_t(branch.target)) | field::port[0].put(branch.rf_index) |
                    field::branch_offset_low.put(uint32_t(branch.offset) >> 3) |
                    field::branch_offset_high.put(uint32_t(branch.offset) >> 24);
    if (branch.cond != BranchCond::Always)
        word |= field::branch_cond.put(uint32_t(branch.cond) + 1);
    if (branch.moves_uniforms)
        word |= field::branch_moves_uniforms.put(1) | field::branch_uniform_target.put(uint32_t(branch.uniform_target));
    return {word};
}

// Encodes anything but a branch. Each private method returns the reason why its part cannot be encoded, or null.
class AluEncoder {
public:
    AluEncoder(const Device& device, const Instruction& instruction) : device_(device), in_(instruction) {}

    Encoding run() {
        const char* problem = gather_sources();
        problem = problem ? problem : device_.has_accumulators ? share_two_ports() : use_own_ports();
        problem = problem ? problem : put_alu(Unit::Add);
        problem = problem ? problem : put_alu(Unit::Mul);
        problem = problem ? problem : put_signals();
        problem = problem ? problem : put_flags();
        return {problem ? 0 : word_, problem};
    }

private:
    const char* gather_sources() {
        for (unsigned i = 0; i < 4; ++i) {
            const Alu& alu = in_.alu(Unit(i / 2));
            if (i % 2 >= info(alu.op).source_count)
                continue;
            const Reg reg = alu.sources[i % 2].reg;
            const unsigned accumulators = device_.has_accumulators ? accumulator_count : 0;
            const unsigned limit = reg.file == File::Rf    ? rf_count
                                   : reg.file == File::Acc ? accumulators
                                   : reg.file == File::Imm ? small_immediate_count
                                                           : 0;
            if (reg.index >= limit)
                return "a source is not a register that this device can read";
            sources_[i] = reg;
        }
        return nullptr;
    }

    // Before 7.1, each source has a multiplexer that picks an accumulator or one of two register-file read ports, A and
    // B. A small immediate takes the place of port B.
    const char* share_two_ports() {
        std::array<Reg, 2> ports{};
        for (const Reg& reg : sources_)
            if (reg.file == File::Imm)
                ports[1] = reg;
        // Any assignment would do. Mesa gives port A to the lower register of a pair, so its code prints most plainly.
        if (!in_.ports && in_.add.op != Op::Nop && in_.mul.op != Op::Nop)
            for (const Reg& reg : sources_)
                if (reg.file == File::Rf && (ports[0].file == File::None || reg.index < ports[0].index))
                    ports[0] = reg;
        for (unsigned i = 0; i < 4; ++i) {
            const Reg reg = sources_[i];
            if (reg.file != File::Rf && reg.file != File::Imm) {
                fields_[i] = reg.index;
                continue;
            }
            const bool port_a_taken = ports[0].file != File::None && ports[0] != reg;
            const bool through_b = reg.file == File::Imm || (in_.ports ? in_.ports->through_b >> i & 1 : port_a_taken);
            if (ports[through_b].file != File::None && ports[through_b] != reg)
                return "the sources need more than two read ports, or two small immediates";
            ports[through_b] = reg;
            fields_[i] = through_b ? mux_port_b : mux_port_a;
        }
        for (unsigned i = 0; i < 2; ++i)
            word_ |= field::port[i].put(ports[i].file != File::None ? ports[i].index : idle_address(i));
        immediate_fields_ = ports[1].file == File::Imm ? 0b10 : 0;
        return nullptr;
    }

    // From 7.1 on, each of the four sources has a read address of its own.
    const char* use_own_ports() {
        for (unsigned i = 0; i < 4; ++i) {
            fields_[i] = sources_[i].file != File::None ? sources_[i].index : idle_address(i / 2);
            immediate_fields_ |= unsigned(sources_[i].file == File::Imm) << i;
        }
        return nullptr;
    }

    // What an unused port reads: zero, unless a decoded word is being encoded again.
    uint8_t idle_address(unsigned which) const { return in_.ports ? in_.ports->addresses[which] : 0; }

    const char* put_alu(Unit unit) {
        const Alu& alu = in_.alu(unit);
        const unsigned u = unsigned(unit);
        const Form* form = find_form(device_, unit, alu, false);
        if (!form)
            return has_op(device_, unit, alu.op) ? "the operation does not take that pack or unpack"
                                                 : "that ALU does not have the operation";
        if (form->order != SourceOrder::Any)
            form = order_sources(form);
        const Field* source_fields = (device_.has_accumulators ? field::mux : field::port) + 2 * u;
        word_ |= field::opcode[u].put(form->opcode) |
                 source_fields[0].put(form->select_a != no_selector ? form->select_a : fields_[2 * u]) |
                 source_fields[1].put(form->select_b != no_selector ? form->select_b : fields_[2 * u + 1]);

        std::optional<uint32_t> address = write_address(device_, alu.dest);
        if (form->dest == DestCoding::Selector)
            address = form->select_dest;
        else if (form->dest != DestCoding::Any && alu.dest.file != File::Rf)
            return "a VPM load must write the register file";
        if (!address)
            return "a destination is not a register that this device can write";
        word_ |= field::dest[u].put(*address) |
                 field::dest_is_magic[u].put(*address >= magic_bit || form->dest == DestCoding::RfFlagged);
        return nullptr;
    }

    // fadd shares its opcode with faddnf, and fmin with fmax. The order of the two sources tells them apart, so they
    // are swapped where it would say the wrong one. With equal sources fmax becomes fmin, which gives the same value.
    const Form* order_sources(const Form* form) {
        const uint32_t ranked_immediates = device_.has_accumulators ? 0 : immediate_fields_;
        const bool descend = sources_descend(form->opcode, fields_[0], fields_[1], ranked_immediates);
        if (descend == (form->order == SourceOrder::Descending))
            return form;
        std::swap(fields_[0], fields_[1]);
        if ((ranked_immediates & 3) == 1 || (ranked_immediates & 3) == 2)
            immediate_fields_ ^= 3;
        return find_form(device_, Unit::Add, in_.add, true);
    }

    const char* put_signals() {
        const uint32_t wanted = in_.signals | immediate_fields_ * immediate_signal(0);
        for (uint32_t code = 0; code < 32; ++code) {
            if (device_.tables->signals[code] == wanted) {
                word_ |= field::signals.put(code);
                return nullptr;
            }
        }
        return "no signal code has this combination of signals and small immediates";
    }

    const char* put_flags() {
        std::optional<uint32_t> code = flags_code(in_.add, in_.mul);
        if (!code)
            return "no code has this combination of conditions and flag writes";
        if (has_signal_address(device_, in_)) {
            if (*code != 0)
                return "a signal's destination leaves no room for conditions or flag writes";
            code = write_address(device_, in_.signal_dest);
            if (!code)
                return "the signal's destination is not a register that this device can write";
        }
        word_ |= field::flags.put(*code);
        return nullptr;
    }

    const Device& device_;
    const Instruction& in_;
    std::array<Reg, 4> sources_{};
    std::array<uint8_t, 4> fields_{};
    uint32_t immediate_fields_ = 0;
    uint64_t word_ = 0;
};

} // namespace

// Flattened, so that each of the two ALUs gets code of its own with constant field positions.
[[gnu::flatten]] Encoding try_encode(const Device& device, const Instruction& instruction) {
    return instruction.branch ? encode_branch(instruction) : AluEncoder(device, instruction).run();
}

uint64_t encode(const Device& device, const Instruction& instruction) {
    const Encoding encoding = try_encode(device, instruction);
    if (encoding.problem)
        fail(ErrorKind::Internal, "cannot encode {} with {}: {}", info(instruction.add.op).name,
             info(instruction.mul.op).name, encoding.problem);
    return encoding.word;
}

bool has_op(const Device& device, Unit unit, Op op) {
    const uint16_t* starts = device.tables->units[unsigned(unit)].op_starts;
    return starts[unsigned(op)] != starts[unsigned(op) + 1];
}

bool has_form(const Device& device, Unit unit, const Alu& alu) {
    return find_form(device, unit, alu, false) != nullptr;
}

bool has_signals(const Device& device, uint16_t signals, bool with_immediate) {
    const uint32_t wanted = signals | (with_immediate ? immediate_signal(1) : 0);
    return std::count(std::begin(device.tables->signals), std::end(device.tables->signals), wanted) != 0;
}

bool has_magic(const Device& device, Magic name) {
    return unsigned(name) < magic_count && device.tables->magic_addresses[unsigned(name)] != no_selector;
}

std::vector<uint8_t> bytes_from_words(std::span<const uint64_t> words) {
    const auto* first = reinterpret_cast<const uint8_t*>(words.data());
    return {first, first + words.size_bytes()};
}

} // namespace tepui::qpu
