// The decoder. It looks each ALU's opcode up in the coding table, and then encodes the result again: a word is an
// instruction only if it comes back unchanged. That makes the encoder the single statement of what is legal.
#include <cstring>

#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/effects.h"
#include "broadcom/qpu/tables.h"
#include "util/error.h"

namespace tepui::qpu {
namespace {

std::optional<Reg> written_register(const Device& device, uint32_t address) {
    if (address < magic_bit)
        return rf(address);
    address -= magic_bit;
    if (address == discard_address)
        return Reg{};
    if (device.has_accumulators && address < accumulator_count)
        return acc(address);
    for (unsigned i = 0; i < magic_count; ++i)
        if (device.tables->magic_addresses[i] == address)
            return magic(Magic(i));
    return std::nullopt;
}

// The inverse of the encoder's flags_code().
void decode_flags(uint32_t code, Alu& add, Alu& mul) {
    const auto cond_at = [code](unsigned lowest) { return Cond((code >> lowest & 3) + 1); };
    if (code < 0x20) {
        (code < 0x10 ? add : mul).flags = FlagWrite(code & 15);
    } else if (code < 0x40) {
        (code < 0x30 ? add : mul).cond = cond_at(2);
        (code < 0x30 ? mul : add).flags = FlagWrite(code & 3);
    } else {
        mul.cond = cond_at(4);
        if ((code & 12) == 0)
            add.cond = cond_at(0);
        else
            add.flags = FlagWrite(code & 15);
    }
}

std::optional<Instruction> decode_branch(uint64_t word) {
    const uint32_t cond = field::branch_cond.get(word), lanes = field::branch_lanes.get(word);
    const uint32_t uniform_target = field::branch_uniform_target.get(word);
    if (cond == 1 || lanes > uint32_t(BranchLanes::LiveQuads) || uniform_target > uint32_t(BranchTarget::Register))
        return std::nullopt;
    Branch branch;
    branch.cond = BranchCond(cond == 0 ? 0 : cond - 1);
    branch.lanes = BranchLanes(lanes);
    branch.target = BranchTarget(field::branch_target.get(word));
    branch.moves_uniforms = field::branch_moves_uniforms.get(word);
    if (branch.moves_uniforms)
        branch.uniform_target = BranchTarget(uniform_target);
    if (branch.target == BranchTarget::Register || branch.uniform_target == BranchTarget::Register)
        branch.rf_index = field::port[0].get(word);
    if (branch.target == BranchTarget::Absolute || branch.target == BranchTarget::Relative)
        branch.offset = int32_t(field::branch_offset_low.get(word) << 3 | field::branch_offset_high.get(word) << 24);
    return Instruction{.branch = branch};
}

class AluDecoder {
public:
    AluDecoder(const Device& device, uint64_t word) : device_(device), word_(word) {}

    std::optional<Instruction> run() {
        const uint32_t signals = device_.tables->signals[field::signals.get(word_)];
        if (signals == reserved_signals)
            return std::nullopt;
        out_.signals = uint16_t(signals);
        immediate_fields_ = signals / immediate_signal(0);
        if (!decode_alu(Unit::Add) || !decode_alu(Unit::Mul))
            return std::nullopt;
        ports_.addresses = {uint8_t(field::port[0].get(word_)),
                            uint8_t(field::port[device_.has_accumulators ? 1 : 2].get(word_))};
        out_.ports = ports_;
        if (!has_signal_address(device_, out_)) {
            decode_flags(field::flags.get(word_), out_.add, out_.mul);
            return out_;
        }
        const std::optional<Reg> dest = written_register(device_, field::flags.get(word_));
        if (!dest)
            return std::nullopt;
        out_.signal_dest = *dest;
        return out_;
    }

private:
    uint32_t source_field(unsigned i) const {
        return (device_.has_accumulators ? field::mux : field::port)[i].get(word_);
    }

    // Forms that share an opcode differ in a source field that they do not need, in the order of their sources, or in
    // the destination field.
    bool matches(const Form& form, unsigned u) const {
        const uint32_t a = source_field(2 * u), b = source_field(2 * u + 1);
        if ((form.select_a != no_selector && form.select_a != a) ||
            (form.select_b != no_selector && form.select_b != b))
            return false;
        if (form.order != SourceOrder::Any)
            return sources_descend(form.opcode, a, b, device_.has_accumulators ? 0 : immediate_fields_) ==
                   (form.order == SourceOrder::Descending);
        if (form.dest == DestCoding::Selector)
            return field::dest[u].get(word_) == form.select_dest;
        return form.dest == DestCoding::Any ||
               (field::dest_is_magic[u].get(word_) != 0) == (form.dest == DestCoding::RfFlagged);
    }

    // Sources 0 and 1 are the add ALU's, and 2 and 3 the mul ALU's.
    Reg source_register(unsigned i) {
        unsigned port = i;
        if (device_.has_accumulators) {
            const uint32_t mux = source_field(i);
            if (mux < mux_port_a)
                return acc(mux);
            port = mux - mux_port_a;
            ports_.through_b |= port << i;
        }
        return {immediate_fields_ >> port & 1 ? File::Imm : File::Rf, uint8_t(field::port[port].get(word_))};
    }

    bool decode_alu(Unit unit) {
        const unsigned u = unsigned(unit);
        const FormTable& table = device_.tables->units[u];
        const uint32_t opcode = field::opcode[u].get(word_);
        for (unsigned i = table.opcode_starts[opcode]; i < table.opcode_starts[opcode + 1]; ++i)
            if (const Form& form = table.forms[table.by_opcode[i]]; matches(form, u))
                return fill(out_.alu(unit), form, u);
        return false;
    }

    bool fill(Alu& alu, const Form& form, unsigned u) {
        alu.op = form.op;
        alu.pack = form.pack;
        for (unsigned i = 0; i < info(form.op).source_count; ++i)
            alu.sources[i] = {source_register(2 * u + i), i == 0 ? form.unpack_a : form.unpack_b};
        if (form.dest == DestCoding::Selector)
            return true;
        const bool is_magic = form.dest == DestCoding::Any && field::dest_is_magic[u].get(word_) != 0;
        const std::optional<Reg> dest = written_register(device_, field::dest[u].get(word_) | is_magic * magic_bit);
        alu.dest = dest.value_or(Reg{});
        return dest.has_value();
    }

    const Device& device_;
    uint64_t word_;
    uint32_t immediate_fields_ = 0;
    PortChoice ports_;
    Instruction out_;
};

} // namespace

std::optional<Instruction> decode(const Device& device, uint64_t word) {
    std::optional<Instruction> instruction =
        field::branch_marker.get(word) == branch_marker ? decode_branch(word) : AluDecoder(device, word).run();
    if (!instruction)
        return std::nullopt;
    // This refuses stray bits, reserved flag codes and small immediates that do not exist.
    const Encoding again = try_encode(device, *instruction);
    return !again.problem && again.word == word ? instruction : std::nullopt;
}

std::vector<Instruction> decode_program(const Device& device, std::span<const uint64_t> words) {
    std::vector<Instruction> program;
    program.reserve(words.size());
    for (const uint64_t word : words) {
        const std::optional<Instruction> instruction = decode(device, word);
        if (!instruction)
            fail(ErrorKind::InvalidInput, "word {} ({:016x}) is not a {} instruction", program.size(), word,
                 device.name);
        program.push_back(*instruction);
    }
    return program;
}

std::vector<uint64_t> words_from_bytes(std::span<const uint8_t> bytes) {
    if (bytes.size() % instruction_bytes != 0)
        fail(ErrorKind::InvalidInput, "{} bytes of code are not a whole number of 8-byte instructions", bytes.size());
    std::vector<uint64_t> words(bytes.size() / instruction_bytes);
    if (!words.empty())
        std::memcpy(words.data(), bytes.data(), bytes.size());
    return words;
}

} // namespace tepui::qpu
