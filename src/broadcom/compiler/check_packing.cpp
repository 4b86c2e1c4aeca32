// Checks the packer by running a block's micro-ops, and then its instructions, on symbols.
//
// A symbol is a hash of how a value was made, so the two runs agree only if every operation saw the same operands and
// flags. They must leave the same symbols in the live registers and the flags, and send the same ones to each
// peripheral. The checker knows nothing of how the packer chose places or times. Its cost is linear.
#include <algorithm>
#include <utility>

#include "broadcom/compiler/pack.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::v3d {
namespace {

using Symbol = uint64_t;

Symbol combine(Symbol a, Symbol b) {
    const Symbol mixed = (a ^ std::rotl(b, 29) ^ 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
    return mixed ^ mixed >> 31 ^ b;
}

class SymbolicRun {
public:
    explicit SymbolicRun(const MachineContext& machine) : machine_(machine) {
        for (unsigned i = 0; i < registers_.size(); ++i)
            registers_[i] = combine(1, i);
    }

    Symbol uniform(UniformId id) const {
        const std::optional<uint32_t> bits = machine_.uniforms.constant_bits(id);
        return bits ? combine(2, *bits) : combine(3, id);
    }

    // Reads happen now, and writes at finish_instruction().
    void run_alu(qpu::Alu alu, std::array<UniformId, 2> uniforms, UniformId sideband) {
        if (alu.op == qpu::Op::Nop)
            return;
        std::array<Symbol, 2> sources{};
        for (unsigned i = 0; i < qpu::info(alu.op).source_count; ++i) {
            sources[i] = uniforms[i] != no_uniform ? uniform(uniforms[i]) : read(alu.sources[i].reg);
            if (alu.sources[i].unpack != qpu::Unpack::None)
                sources[i] = combine(sources[i], unsigned(alu.sources[i].unpack));
        }
        const uint32_t uses = qpu::info(alu.op).uses;
        const bool is_move = alu.op == qpu::Op::Mov || alu.op == qpu::Op::Fmov ||
                             ((alu.op == qpu::Op::Or || alu.op == qpu::Op::Fmin) && sources[0] == sources[1]);
        Symbol value = is_move ? sources[0] : combine(combine(unsigned(alu.op), sources[0]), sources[1]);
        if (uses & (qpu::use::ReadsRtop | qpu::use::ReadsMsf))
            value = combine(value, uses & qpu::use::ReadsRtop ? rtop_ : sent_[Samples]);
        if (uses & qpu::use::WritesRtop)
            writes_.emplace_back(&rtop_, value);
        if (alu.flags != qpu::FlagWrite::None)
            writes_.emplace_back(&flags_,
                                 combine(combine(value, unsigned(alu.flags)), qpu::is_update(alu.flags) ? flags_ : 0));
        if (alu.cond != qpu::Cond::Always)
            value = combine(combine(value, combine(flags_, unsigned(alu.cond))), read(alu.dest));
        const uint32_t all = uses | (alu.dest.file == qpu::File::Magic ? qpu::magic_infos[alu.dest.index].uses : 0);
        const bool takes_uniform = (all & qpu::use::Uniform) || alu.dest == qpu::magic(qpu::Magic::Tmu) ||
                                   alu.dest == qpu::magic(qpu::Magic::Tmul);
        send(all, alu.dest,
             combine(value, combine(alu.dest.file == qpu::File::Magic ? alu.dest.index : 0,
                                    takes_uniform ? sideband : no_uniform)));
        write(alu.dest, value);
    }

    void run_signal(uint16_t signal, qpu::Reg dest, UniformId id) {
        using namespace qpu::sig;
        if (signal & (Ldunif | Ldunifrf))
            return write(dest, uniform(id));
        if (signal == Wrtmuc) {
            configs_ = combine(configs_, id);
            return;
        }
        if (signal == Ldtlbu)
            sent_[Tile] = combine(sent_[Tile], id);
        const Channel channel = signal & (Ldtlb | Ldtlbu) ? Tile
                                : signal == Ldvary        ? Varyings
                                : signal == Ldtmu         ? Results
                                : signal == Ldvpm         ? VpmStream
                                                          : Unifa;
        write(dest, sent_[channel] = combine(sent_[channel], 4));
        if (signal == Ldvary)
            late_.push_back({machine_.device.implicit_dest, combine(sent_[channel], 5), 1});
    }

    // Micro-ops have no latency, so their run takes late results at once.
    void finish_instruction(bool waits_for_late_results) {
        for (const auto& [place, value] : writes_)
            *place = value;
        writes_.clear();
        for (Late& late : late_)
            if (waits_for_late_results || late.delay-- == 0)
                registers_[index_of(std::exchange(late.reg, {}))] = late.value;
        std::erase_if(late_, [](const Late& late) { return late.reg.file == qpu::File::None; });
    }

    void switch_threads() {
        std::fill(registers_.begin() + qpu::rf_count, registers_.end(), Symbol{0});
        registers_[index_of(machine_.device.implicit_dest)] = rtop_ = 0;
        if (!machine_.device.flags_survive_switch)
            flags_ = 0;
        sent_[Requests] = combine(sent_[Requests], 6);
        sent_[Results] = combine(sent_[Results], 6);
        sent_[Tile] = combine(sent_[Tile], 6);
    }

    bool agrees_with(const SymbolicRun& other, const MicroBlock& block) const {
        bool same = sent_ == other.sent_ && (!block.branch || flags_ == other.flags_);
        for_each_bit(block.live_out, [&](unsigned entry) {
            same &= registers_[entry] == other.registers_[entry] || qpu::rf(entry) == machine_.device.implicit_dest;
        });
        return same;
    }

private:
    // What has gone to or come from each peripheral is summed up in one symbol.
    enum Channel : uint8_t { Requests, Results, Varyings, Unifa, Tile, Samples, VpmStream, VpmRows, ChannelCount };
    struct Late {
        qpu::Reg reg;
        Symbol value;
        unsigned delay;
    };

    static bool is_register(qpu::Reg reg) { return reg.file == qpu::File::Rf || reg.file == qpu::File::Acc; }
    static unsigned index_of(qpu::Reg reg) { return reg.index + (reg.file == qpu::File::Acc ? qpu::rf_count : 0); }

    Symbol read(qpu::Reg reg) const {
        if (reg.file == qpu::File::Imm)
            return combine(2, qpu::small_immediate_value(reg.index));
        return is_register(reg) ? registers_[index_of(reg)] : 0;
    }

    void write(qpu::Reg reg, Symbol value) {
        if (is_register(reg))
            writes_.emplace_back(&registers_[index_of(reg)], value);
    }

    // Records a write to a peripheral. Symbols are added where the order of the writes is free, and chained where it
    // matters.
    void send(uint32_t uses, qpu::Reg dest, Symbol value) {
        using namespace qpu::use;
        MicroOp uop;
        uop.alu.dest = dest;
        if (uop.starts_request() || (uses & (Sync | TmuWait | WritesMsf)))
            sent_[Requests] =
                combine(combine(sent_[Requests], value),
                        combine(std::exchange(parameters_, 0) + std::exchange(data_, 0), std::exchange(configs_, 0)));
        else if (uop.writes(qpu::Magic::Tmud) || uop.writes(qpu::Magic::Tmu))
            data_ = combine(data_, value);
        else if (uses & TmuWrite)
            parameters_ += value;
        if (uses & SfuRegister)
            late_.push_back({qpu::acc(4), value, qpu::sfu_register_delay_slots});
        if ((uses & VpmWrite) && machine_.device.has_vpm_ops)
            sent_[VpmRows] += value;
        else if (uses & (VpmWrite | TlbWrite | UnifaWrite | WritesMsf))
            for (const auto& [use, channel] :
                 {std::pair(VpmWrite, VpmStream), {TlbWrite, Tile}, {UnifaWrite, Unifa}, {WritesMsf, Samples}})
                if (uses & use)
                    sent_[channel] = combine(sent_[channel], value);
    }

    const MachineContext& machine_;
    std::array<Symbol, qpu::rf_count + qpu::accumulator_count> registers_{};
    std::array<Symbol, ChannelCount> sent_{};
    Symbol flags_ = 0, rtop_ = 0, parameters_ = 0, data_ = 0, configs_ = 0;
    std::vector<std::pair<Symbol*, Symbol>> writes_;
    std::vector<Late> late_;
};

void run_uops(SymbolicRun& run, const MicroBlock& block) {
    for (const MicroOp& uop : block.uops) {
        if (uop.is_switch())
            run.switch_threads();
        else if (uop.signal != 0)
            run.run_signal(uop.signal, uop.alu.dest, uop.sideband);
        else
            run.run_alu(uop.alu, uop.uniforms, uop.sideband);
        run.finish_instruction(true);
    }
}

void run_instructions(SymbolicRun& run, const qpu::Device& device, const PackedBlock& block, bool ends_program) {
    size_t switch_at = SIZE_MAX;
    for (size_t i = 0; i < block.size(); ++i) {
        const qpu::Instruction& instruction = block[i].instruction;
        for_each_bit(instruction.signals & ~qpu::sig::Thrsw, [&](unsigned bit) {
            run.run_signal(uint16_t(1 << bit), qpu::signal_result(device, instruction, uint16_t(1 << bit)),
                           block[i].uniform);
        });
        // Only the first two writes of an ordered lookup take a uniform, so the others may share with ldunif.
        const UniformId sideband = instruction.has(qpu::sig::Ldunif) ? no_uniform : block[i].uniform;
        run.run_alu(instruction.add, {}, sideband);
        run.run_alu(instruction.mul, {}, sideband);
        run.finish_instruction(false);
        if (instruction.has(qpu::sig::Thrsw) && switch_at == SIZE_MAX)
            switch_at = i + qpu::switch_delay_slots;
        if (i == switch_at && !(ends_program && i + 1 == block.size())) {
            run.switch_threads();
            switch_at = SIZE_MAX;
        }
    }
}

} // namespace

void check_packing(const MachineContext& machine, const MicroProgram& program, const std::vector<PackedBlock>& blocks) {
    for (size_t id = 0; id < blocks.size(); ++id) {
        SymbolicRun expected(machine), packed(machine);
        run_uops(expected, program.blocks[id]);
        run_instructions(packed, machine.device, blocks[id], id + 1 == blocks.size());
        if (!packed.agrees_with(expected, program.blocks[id]))
            fail(ErrorKind::Internal, "packing changed what block {} of the {} shader computes", id,
                 stage_name(machine.stage));
    }
}

} // namespace tepui::v3d
