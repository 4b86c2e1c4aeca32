// The interpreter's control flow and arithmetic. All lanes share one program counter, and a stack of masks
// says which of them are active, as on a GPU. An instruction computes into results_ before it stores, so it may
// overwrite its own sources.
#include "gallium/auxiliary/tgsi/machine.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "compiler/interface.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "util/bits.h"

namespace tepui::tgsi {
namespace {

template <typename Test>
LaneMask lanes_where(const Lanes& value, unsigned lanes, Test test) {
    LaneMask mask = 0;
    for (unsigned i = 0; i < lanes; ++i)
        mask |= LaneMask(test(value.words[i])) << i;
    return mask;
}

// A selection does not depend on the source that it passes over.
LaneMask undefined_after(Opcode opcode, const std::array<const Lanes*, 4>& sources, unsigned count, unsigned lanes) {
    LaneMask undefined = 0;
    for (unsigned i = 0; i < count; ++i)
        undefined |= sources[i]->undefined;
    if (undefined == 0 || (opcode != Opcode::UCMP && opcode != Opcode::CMP))
        return undefined;
    const LaneMask first = lanes_where(
        *sources[0], lanes, [&](uint32_t word) { return opcode == Opcode::UCMP ? word != 0 : as_float(word) < 0; });
    return sources[0]->undefined | (first & sources[1]->undefined) | (~first & sources[2]->undefined);
}

// The lanes in which `other` alone decides an AND or an OR, so that it does not matter if the second operand is
// undefined. With booleans held as floats, those are MUL and MAX.
LaneMask masked_lanes(Opcode opcode, const Lanes& other, unsigned lanes) {
    if (opcode != Opcode::AND && opcode != Opcode::OR && opcode != Opcode::MUL && opcode != Opcode::MAX)
        return 0;
    const uint32_t decisive = opcode == Opcode::OR ? ~0U : opcode == Opcode::MAX ? as_bits(1) : 0;
    return ~other.undefined & lanes_where(other, lanes, [&](uint32_t word) { return word == decisive; });
}

// MUL and MAD where zero times anything is zero. `addend` is null for MUL.
void apply_zero_products(const Lanes& a, const Lanes& b, const Lanes* addend, Lanes& result, unsigned lanes) {
    const auto is_zero = [](uint32_t word) { return as_float(word) == 0; };
    const LaneMask zero =
        (lanes_where(a, lanes, is_zero) & ~a.undefined) | (lanes_where(b, lanes, is_zero) & ~b.undefined);
    for_each_bit(zero, [&](unsigned lane) { result.words[lane] = addend != nullptr ? addend->words[lane] : 0; });
    result.undefined &= ~zero | (addend != nullptr ? addend->undefined : 0);
}

} // namespace

Executable::Executable(Program parsed, const Limits& chip)
    : program(std::move(parsed)), limits(chip), partner(match_flow(program.instructions)) {
    if (const std::optional<Refusal> refusal = measure(program, limits).refusal)
        fail_at({"", refusal->line.line()}, ErrorKind::Fault, "the driver refuses this TGSI: {}", refusal->message);
    for (unsigned file = 0; file < file_count; ++file)
        file_sizes[file] = program.file_size(File(file));
    arrays.emplace_back(0, file_sizes[unsigned(File::Temporary)] - 1);
    for (const Declaration& entry : program.declarations) {
        if (entry.file == File::Temporary && entry.array != 0) {
            arrays.resize(std::max<size_t>(arrays.size(), entry.array + 1), {1, 0});
            arrays[entry.array] = {entry.first, entry.last};
        }
    }
    for (const Instruction& instruction : program.instructions) {
        positions_read.emplace_back();
        for (unsigned i = 0; i < instruction.sources.size(); ++i)
            positions_read.back()[i] = instruction.positions_read(i);
    }
    const std::string primitive = program.property("GS_INPUT_PRIMITIVE");
    const unsigned corners = primitive.starts_with("TRIANGLES") ? 3 : primitive.starts_with("LINES") ? 2 : 1;
    input_vertices = is_tessellation(program.stage)     ? max_patch_vertices
                     : primitive.ends_with("ADJACENCY") ? 2 * corners
                                                        : corners;
}

void Host::emit_vertex(LaneMask, uint32_t) {
    fail(ErrorKind::Fault, "only a geometry shader emits vertices");
}

void Host::end_primitive(LaneMask, uint32_t) {
    fail(ErrorKind::Fault, "only a geometry shader ends primitives");
}

runtime::Texel Host::interpolate(Opcode, uint32_t, unsigned, std::array<uint32_t, 2>) {
    fail(ErrorKind::Fault, "only a fragment shader interpolates");
}

runtime::Texel Host::stored_color(uint32_t, unsigned) {
    fail(ErrorKind::Fault, "only a fragment shader reads the framebuffer");
}

Machine::Machine(const Executable& executable, const Bindings& bindings, Host& host)
    : executable_(executable), bindings_(bindings), host_(host) {
    for (const File file :
         {File::Input, File::Output, File::Temporary, File::Address, File::SystemValue, File::Immediate})
        files_[unsigned(file)].resize(size_t{4} * executable.file_sizes[unsigned(file)] *
                                      (file == File::Input ? executable.input_vertices : 1));
    for (size_t i = 0; i < files_[unsigned(File::Immediate)].size(); ++i)
        files_[unsigned(File::Immediate)][i].words.fill(executable.program.immediates[i / 4][i % 4]);
}

void Machine::start(unsigned lanes, LaneMask helpers) {
    for (const File file : {File::Output, File::Temporary, File::Address})
        for (Lanes& value : files_[unsigned(file)])
            value.undefined = file == File::Temporary && !bindings_.counters->trap_undefined ? 0 : ~LaneMask{0};
    lanes_ = lanes;
    active_ = all_ = low_mask(lanes);
    helpers_ = helpers;
    killed_ = 0;
    frames_.clear();
    next_ = 0;
    steps_ = 0;
}

bool Machine::run() {
    const uint64_t first_step = steps_;
    const Instruction* instruction = nullptr;
    try {
        do {
            current_ = next_++;
            ++steps_;
            instruction = &executable_.program.instructions[current_];
            step(*instruction);
        } while (instruction->opcode != Opcode::END && (instruction->opcode != Opcode::BARRIER || active_ == 0));
    } catch (const Error& error) {
        fail(error.kind(), "{} shader, instruction {} ({}): {}", stage_name(executable_.program.stage), current_,
             print(executable_.program, *instruction), error.what());
    }
    bindings_.counters->executed_instructions += steps_ - first_step;
    bindings_.counters->estimated_cycles += steps_ - first_step;
    return instruction->opcode == Opcode::END;
}

void Machine::step(const Instruction& instruction) {
    const Kind kind = instruction.info().kind;
    if (active_ == 0 && kind != Kind::Flow)
        return;
    switch (kind) {
    case Kind::Channel:
    case Kind::Scalar: return run_channels(instruction);
    case Kind::Dot: return run_dot(instruction);
    case Kind::Wide: return run_wide(instruction);
    case Kind::Derivative: return run_derivative(instruction);
    case Kind::Texture: return run_texture(instruction);
    case Kind::Memory:
    case Kind::Atomic: return run_memory(instruction);
    case Kind::Flow: return run_flow(instruction);
    case Kind::Other: return run_other(instruction);
    }
}

void Machine::run_flow(const Instruction& instruction) {
    const uint32_t partner = executable_.partner[current_];
    switch (instruction.opcode) {
    case Opcode::IF:
    case Opcode::UIF: {
        require_defined(fetch_sources(instruction), "a branch");
        const uint32_t significant = instruction.opcode == Opcode::IF ? 0x7fffffff : ~0U;
        const LaneMask taken =
            lanes_where(*operands_[0][0], lanes_, [&](uint32_t word) { return (word & significant) != 0; });
        frames_.push_back({0, active_ & ~taken, loop_});
        active_ &= taken;
        next_ = active_ == 0 ? partner : next_;
        break;
    }
    case Opcode::ELSE:
        frames_.back().waiting = std::exchange(active_, std::exchange(frames_.back().other, 0));
        next_ = active_ == 0 ? partner : next_;
        break;
    case Opcode::BGNLOOP: frames_.push_back({0, 0, std::exchange(loop_, frames_.size())}); break;
    case Opcode::BRK: frames_[loop_].waiting |= std::exchange(active_, 0); break;
    case Opcode::CONT: frames_[loop_].other |= std::exchange(active_, 0); break;
    case Opcode::ENDLOOP:
        // Killed lanes run on for their neighbours' derivatives, but may not keep a loop turning.
        active_ |= std::exchange(frames_.back().other, 0);
        if ((active_ & ~killed_) != 0) {
            bindings_.counters->check_steps(steps_);
            if (++frames_.back().turns == executable_.limits.loop_turns)
                fail(ErrorKind::Fault, "{} would leave this loop after {} turns", executable_.limits.chip,
                     executable_.limits.loop_turns);
            next_ = partner + 1;
            break;
        }
        [[fallthrough]];
    case Opcode::ENDIF:
        active_ |= frames_.back().waiting | frames_.back().other;
        loop_ = frames_.back().outer_loop;
        frames_.pop_back();
        break;
    default: break;
    }
}

void Machine::run_channels(const Instruction& instruction) {
    const OpcodeInfo& op = instruction.info();
    const Opcode opcode = instruction.opcode;
    const bool replicate = op.kind == Kind::Scalar;
    for_each_bit(replicate ? 1 : instruction.destination.mask, [&](unsigned channel) {
        std::array<const Lanes*, 4> sources{};
        const uint32_t* words[4] = {};
        for (unsigned i = 0; i < op.source_count; ++i) {
            sources[i] = &fetch(instruction.sources[i], channel, op.sources[i], spare_[i][0]);
            words[i] = sources[i]->words.data();
        }
        if ((opcode == Opcode::SIN || opcode == Opcode::COS) && executable_.limits.angles != Angles::Any)
            words[0] = angle_in_radians(*sources[0], spare_[1][0]).words.data();
        Lanes& result = results_[channel];
        op.compute(words, result.words.data(), lanes_);
        result.undefined = undefined_after(opcode, sources, op.source_count, lanes_);
        if ((result.undefined & active_) != 0 && op.source_count == 2)
            for (unsigned i = 0; i < 2; ++i)
                result.undefined &= ~masked_lanes(opcode, *sources[i], lanes_);
        if ((opcode == Opcode::MUL || opcode == Opcode::MAD) && executable_.limits.zero_products)
            apply_zero_products(*sources[0], *sources[1], sources[2], result, lanes_);
    });
    store_results(instruction, replicate);
}

const Lanes& Machine::angle_in_radians(const Lanes& angle, Lanes& spare) const {
    constexpr float pi = std::numbers::pi_v<float>;
    const bool turns = executable_.limits.angles == Angles::Turns;
    for_each_bit(active_ & ~angle.undefined, [&](unsigned lane) {
        const float value = as_float(angle.words[lane]);
        if (turns ? value < 0 || value > 1 : std::fabs(value) > pi)
            fail(ErrorKind::Fault, "in lane {} the angle is {:g}, and {} takes {}", lane, value,
                 executable_.limits.chip, turns ? "turns from 0 to 1" : "radians from -pi to pi");
    });
    for (unsigned lane = 0; lane < lanes_; ++lane)
        spare.words[lane] = as_bits(as_float(angle.words[lane]) * (turns ? 2 * pi : 1));
    return spare;
}

void Machine::run_dot(const Instruction& instruction) {
    Lanes& sum = results_[0];
    sum.undefined = fetch_sources(instruction);
    for_each_bit(executable_.positions_read[current_][0], [&](unsigned position) {
        const Lanes &a = *operands_[0][position], &b = *operands_[1][position];
        for (unsigned i = 0; i < lanes_; ++i) {
            const float x = as_float(a.words[i]), y = as_float(b.words[i]);
            const float product = executable_.limits.zero_products && (x == 0 || y == 0) ? 0 : x * y;
            sum.words[i] = as_bits(position == 0 ? product : as_float(sum.words[i]) + product);
        }
    });
    store_results(instruction, true);
}

void Machine::run_wide(const Instruction& instruction) {
    const OpcodeInfo& op = instruction.info();
    if (instruction.destination.mask != (op.result == Type::Wide ? 3 : 1))
        fail(ErrorKind::Fault, "the interpreter has 64-bit operations only for one value, which starts in x");
    const LaneMask undefined = fetch_sources(instruction);
    std::array<const uint32_t*, 6> words{};
    unsigned count = 0;
    for (unsigned i = 0; i < op.source_count; ++i)
        for_each_bit(executable_.positions_read[current_][i],
                     [&](unsigned position) { words[count++] = operands_[i][position]->words.data(); });
    std::array<uint32_t, 2 * std::tuple_size_v<decltype(Lanes::words)>> halves{};
    op.compute(words.data(), halves.data(), lanes_);
    for (unsigned half = 0; half < 2; ++half) {
        std::copy_n(halves.begin() + half * lanes_, lanes_, results_[half].words.begin());
        results_[half].undefined = undefined;
    }
    store_results(instruction);
}

void Machine::run_derivative(const Instruction& instruction) {
    const Opcode opcode = instruction.opcode;
    const unsigned stride = opcode == Opcode::DDX || opcode == Opcode::DDX_FINE ? 1 : 2;
    // A coarse derivative is the same in the whole quad, and a fine one in each row or column.
    const unsigned ignored = opcode == Opcode::DDX || opcode == Opcode::DDY ? 3 : stride;
    fetch_sources(instruction);
    for_each_bit(instruction.destination.mask, [&](unsigned channel) {
        const Lanes& value = *operands_[0][channel];
        for (unsigned i = 0; i < lanes_; ++i) {
            const unsigned low = i & ~ignored;
            results_[channel].words[i] = as_bits(as_float(value.words[low + stride]) - as_float(value.words[low]));
        }
        results_[channel].undefined = value.undefined;
    });
    store_results(instruction);
}

// The first source only names the input to interpolate, or the output whose target to read.
void Machine::run_fragment_read(const Instruction& instruction) {
    const Source& named = instruction.sources[0];
    const bool fetches = instruction.opcode == Opcode::FBFETCH;
    if (named.file != (fetches ? File::Output : File::Input) || named.index.indirect())
        fail(ErrorKind::Fault, "the first source must name an {}", fetches ? "output" : "input");
    const uint32_t index = named.index.base;
    for (unsigned lane = 0; lane < lanes_; ++lane) {
        const runtime::Texel texel =
            fetches ? host_.stored_color(index, lane)
                    : host_.interpolate(instruction.opcode, index, lane, {operand(1, 0, lane), operand(1, 1, lane)});
        const Swizzle& letters = named.swizzle;
        set_result(lane, {texel[letters[0]], texel[letters[1]], texel[letters[2]], texel[letters[3]]});
    }
    LaneMask undefined = 0;
    for (const Lanes* where : operands_[1])
        undefined |= where != nullptr ? where->undefined : 0;
    for (Lanes& result : results_)
        result.undefined = undefined;
    store_results(instruction);
}

void Machine::run_other(const Instruction& instruction) {
    const LaneMask undefined = fetch_sources(instruction);
    switch (instruction.opcode) {
    case Opcode::KILL_IF:
        require_defined(undefined, "a kill");
        for (const Lanes* value : operands_[0])
            killed_ |= active_ & lanes_where(*value, lanes_, [](uint32_t word) { return as_float(word) < 0; });
        break;
    case Opcode::KILL: killed_ |= active_; break;
    case Opcode::DEMOTE: helpers_ |= active_; break;
    case Opcode::EMIT: return host_.emit_vertex(active_, operand(0, 0, std::countr_zero(active_)));
    case Opcode::ENDPRIM: return host_.end_primitive(active_, operand(0, 0, std::countr_zero(active_)));
    case Opcode::READ_HELPER:
        for (unsigned lane = 0; lane < lanes_; ++lane)
            results_[0].words[lane] = (helpers_ >> lane & 1) != 0 ? ~0U : 0;
        results_[0].undefined = 0;
        return store_results(instruction, true);
    case Opcode::INTERP_CENTROID:
    case Opcode::INTERP_OFFSET:
    case Opcode::INTERP_SAMPLE:
    case Opcode::FBFETCH: return run_fragment_read(instruction);
    default: break;
    }
    helpers_ |= killed_;
}

} // namespace tepui::tgsi
