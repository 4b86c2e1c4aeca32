// Inserts RDNA3's s_delay_alu. A vector instruction whose operand is not ready stalls the whole SIMD, unless this hint
// has held its wave back so that others can run. The hints change no result.
//
// One walk counts cycles as a wave alone would spend them, and hints only where that wave would stall. A hint has room
// for a second instruction a little later. Nothing is known across a label.
#include "amd/compiler/machine_code.h"
#include "amd/compiler/registers_used.h"
#include "amd/isa/timing.h"

namespace tepui::rdna {
namespace {

class DelayInserter {
public:
    explicit DelayInserter(MachineCode& code) : code_(code) {}

    void run() {
        const std::vector<Line> lines = std::move(code_.lines);
        code_.lines.clear();
        code_.lines.reserve(lines.size() + lines.size() / 2);
        for (const Line& line : lines) {
            const OpInfo& op = info(line.instr.op);
            if (op.is_valu())
                wait_for_sources(line);
            code_.lines.push_back(line);
            if (line.is_label() || line.is_branch())
                open_hint_.reset();
            // Whatever the ALU has in flight is done by the end of a wait for it or for memory, or of a jump.
            if (line.is_label() || line.instr.op == Op::s_waitcnt ||
                (line.instr.op == Op::s_waitcnt_depctr && (line.instr.imm & Dependency::ValuVgprs) == 0))
                cycle_ += result_latency(Unit::DoubleValu);
            else
                issue(line.instr, op);
        }
    }

private:
    enum Pipe : uint8_t { Vector, Transcendental, Scalar };
    struct Result {
        uint32_t ready = 0; // in cycles
        uint32_t number = 0; // among the instructions of its pipe
        Pipe pipe = Vector;
    };

    void issue(const Instr& instr, const OpInfo& op) {
        if (op.is_valu() || op.unit == Unit::Salu) {
            const Pipe pipe = !op.is_valu() ? Scalar : is_transcendental(instr.op) ? Transcendental : Vector;
            const Result result{cycle_ + result_latency(op.unit), issued_[pipe]++, pipe};
            for_each_write(instr, code_.wave_size, [&](Reg reg) { results_[reg] = result; });
        }
        cycle_ += issue_cycles(instr, code_.wave_size, code_.generation);
    }

    // As an AluDelay numbers it, or 0 if a hint cannot reach that far back.
    uint8_t name_of(const Result& result) const {
        const uint32_t distance = issued_[result.pipe] - result.number;
        if (result.pipe == Scalar)
            return AluDelay::salu + 1;
        if (result.pipe == Transcendental)
            return distance <= 3 ? AluDelay::transcendental + distance : 0;
        return distance <= 4 ? AluDelay::valu + distance : 0;
    }

    void wait_for_sources(const Line& line) {
        Result last;
        for_each_read(line.instr, code_.wave_size, [&](Reg reg) {
            if (results_[reg].ready > last.ready)
                last = results_[reg];
        });
        if (last.ready <= cycle_)
            return;
        cycle_ = last.ready;
        const uint8_t name = name_of(last);
        if (name == 0)
            return;
        if (const size_t skip = code_.lines.size() - open_hint_.value_or(0) - 1;
            open_hint_ && skip <= AluDelay::max_skip) {
            code_.lines[*open_hint_].instr.imm |= AluDelay{0, uint8_t(skip), name}.pack();
            open_hint_.reset();
            return;
        }
        open_hint_ = code_.lines.size();
        code_.add(make_instr(Op::s_delay_alu, {}, AluDelay{name}.pack()), line.location).epilog = line.epilog;
    }

    MachineCode& code_;
    uint32_t cycle_ = 0;
    std::array<uint32_t, 3> issued_{}; // by Pipe
    std::array<Result, 512> results_{}; // by Reg
    std::optional<size_t> open_hint_; // the line of one whose second place is free
};

} // namespace

void insert_delays(MachineCode& code) {
    DelayInserter(code).run();
}

} // namespace tepui::rdna
