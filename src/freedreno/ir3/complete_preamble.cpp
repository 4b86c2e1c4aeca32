// Finishes the preamble on a chip with a scalar ALU, which computes shared registers and needs no delay slots.
//
// The preamble was selected and allocated like any code, in one lane's registers. It has no branches, so renaming those
// to shared registers moves it to the scalar ALU, if that has all its instructions. Such a preamble can run early,
// before any wave is launched. The pass then appends what only selection has found: the literals that no driver
// uploads, and the aliases of constant colours.
//
// It must run before legalize(). It takes a few walks over the preamble, and one over the rest if it stores literals.
#include <algorithm>

#include "freedreno/ir3/emit.h"
#include "freedreno/isa/hazards.h"

namespace tepui::ir3 {
namespace {

// The shared registers before this hold a compute shader's workgroup id.
constexpr int32_t first_free_shared = adreno::first_shared_register + 3;
constexpr int32_t free_shared_count = adreno::shared_register_end - first_free_shared;

// The scalar ALU has no mad. For these, a product and a sum give the same result.
struct MadParts {
    adreno::Op mad, product, sum;
};
constexpr MadParts mad_parts[] = {{adreno::Op::MadF32, adreno::Op::MulF, adreno::Op::AddF},
                                  {adreno::Op::MadU24, adreno::Op::MulU24, adreno::Op::AddU},
                                  {adreno::Op::MadS24, adreno::Op::MulS24, adreno::Op::AddU}};

// The first free shared register holds the product of each mad, and the lane's registers follow it without gaps. They
// keep their order, so vectors stay whole.
class SharedNames {
public:
    // Returns false if the code reads a register that it has not written, or has too many.
    bool assign(const Listing& body, const adreno::Core& core) {
        const auto full_register = [](adreno::RegisterUse use) { return use.first_unit() / 2; };
        for (const adreno::Instruction& instruction : body.code) {
            const adreno::Footprint footprint(instruction, core);
            for (const adreno::RegisterUse use : footprint.reads)
                if (use.number != adreno::a1 &&
                    (use.number >= adreno::lane_registers || names_[full_register(use)] == 0))
                    return false;
            for (const adreno::RegisterUse use : footprint.writes)
                if (use.number < adreno::lane_registers)
                    names_[full_register(use)] = 1;
        }
        int32_t next = first_free_shared + 1;
        for (int32_t& name : names_)
            name = name != 0 ? next++ : 0;
        return next <= adreno::shared_register_end;
    }

    // Returns false for a half that no instruction can name.
    bool rename(adreno::Operand& operand) const {
        if (operand.kind != adreno::Operand::Register || operand.value >= adreno::lane_registers)
            return true;
        operand.value =
            operand.half ? low_half_of(names_[operand.value / 2]) + operand.value % 2 : names_[operand.value];
        return operand.is_shared();
    }

private:
    static int32_t low_half_of(int32_t shared) { return 2 * shared - adreno::first_shared_register; }

    std::array<int32_t, adreno::lane_registers> names_{};
};

// What has a scalar form, as far as the rules on operands do not tell.
bool may_run_on_scalar_alu(const adreno::Instruction& instruction) {
    using adreno::Op;
    if (instruction.category() > 4)
        return instruction.op == Op::Ldc || instruction.op == Op::LdcK || instruction.op == Op::Stc ||
               instruction.op == Op::Stsc;
    // Later versions of Mesa have found that some chips narrow integers wrongly there.
    const bool on_floats =
        instruction.op == Op::Mov ? is_float(instruction.source_type) : adreno::info(instruction.op).is_float;
    const bool narrows_integer = instruction.dst.half && !instruction.a.half && !on_floats;
    return instruction.category() != 0 && !adreno::is_parallel_move(instruction.op) && !instruction.is_indexed() &&
           !narrows_integer && (instruction.dst.value < adreno::lane_registers || instruction.dst.value == adreno::a1);
}

// The body of a preamble on the scalar ALU, or nothing if it needs a lane.
std::optional<Listing> in_shared_registers(const Listing& body, const adreno::Core& core) {
    SharedNames names;
    if (!std::ranges::all_of(body.code, may_run_on_scalar_alu) || !names.assign(body, core))
        return std::nullopt;
    Listing scalar;
    for (uint32_t index = 0; index < body.size(); ++index) {
        adreno::Instruction next = body.code[index];
        if (!names.rename(next.dst) || !names.rename(next.a) || !names.rename(next.b) || !names.rename(next.c))
            return std::nullopt;
        if (const auto* parts = std::ranges::find(mad_parts, next.op, &MadParts::mad); parts != std::end(mad_parts)) {
            const adreno::Operand product = adreno::register_operand(first_free_shared);
            scalar.add({.op = parts->product, .dst = product, .a = next.a, .b = next.b}, body.notes[index]);
            next = {.op = parts->sum, .sat = next.sat, .dst = next.dst, .a = product, .b = next.c};
        }
        if (adreno::broken_operand_rule(next, core) != nullptr)
            return std::nullopt;
        scalar.add(next, body.notes[index]);
    }
    return scalar;
}

// The literals that the code reads, as runs of words that each lie in one row of the constant file. A binning variant
// needs only some of those that the launch lists.
std::vector<ConstRange> find_literals_read(const Listing& listing, const ShaderLaunch& launch) {
    std::vector<bool> is_read(launch.const_words.size());
    for (const adreno::Instruction& instruction : listing.code)
        for (const adreno::Operand& source : {instruction.a, instruction.b, instruction.c})
            if (const uint32_t literal = uint32_t(source.value) - launch.first_const_word;
                source.kind == adreno::Operand::Const && literal < is_read.size())
                is_read[literal] = true;
    std::vector<ConstRange> runs;
    for (uint32_t literal = 0; literal < is_read.size(); ++literal) {
        const uint32_t word = launch.first_const_word + literal;
        if (is_read[literal] && literal != 0 && is_read[literal - 1] && word % 4 != 0)
            ++runs.back().words;
        else if (is_read[literal])
            runs.push_back({word, 1});
    }
    return runs;
}

// Each batch fills the shared registers and then stores them, so that its stores share one wait.
void store_literals(Listing& body, std::span<const ConstRange> runs, const ShaderLaunch& launch, const Note& note) {
    constexpr size_t runs_in_batch = free_shared_count / 4;
    uint32_t addressed_page = 0;
    for (size_t done = 0; done < runs.size(); done += runs_in_batch) {
        const std::span<const ConstRange> batch = runs.subspan(done, std::min(runs_in_batch, runs.size() - done));
        int32_t next = first_free_shared;
        for (const ConstRange run : batch)
            for (const ConstWord& word :
                 std::span(launch.const_words).subspan(run.first - launch.first_const_word, run.words))
                body.add(adreno::move_of(adreno::Type::U32, adreno::register_operand(next++),
                                         adreno::immediate_operand(int32_t(word.value))),
                         note);
        next = first_free_shared;
        for (const ConstRange run : batch) {
            const adreno::Instruction store = store_to_consts(run.first, run.words, adreno::register_operand(next));
            const uint32_t page = run.first - store.slot;
            if (std::exchange(addressed_page, page) != page)
                body.add(adreno::move_of(adreno::Type::U16, adreno::register_operand(adreno::a1),
                                         {.kind = adreno::Operand::Immediate, .half = true, .value = int32_t(page)}),
                         note);
            body.add(store, note);
            next += int32_t(run.words);
        }
    }
}

// Appends instructions whose branches all stay among them.
void append_range(Listing& to, const Listing& from, uint32_t first, uint32_t end) {
    to.code.insert(to.code.end(), from.code.begin() + first, from.code.begin() + end);
    to.notes.insert(to.notes.end(), from.notes.begin() + first, from.notes.begin() + end);
}

// A program, cut at its preamble. One that has none is all main part.
struct PreambleCut {
    explicit PreambleCut(const Listing& listing) {
        const auto index_of = [&](adreno::Op op) {
            return uint32_t(std::ranges::find(listing.code, op, &adreno::Instruction::op) - listing.code.begin());
        };
        if (index_of(adreno::Op::Shps) == listing.size())
            return;
        shps = index_of(adreno::Op::Shps);
        main_start = index_of(adreno::Op::Shpe) + 1;
        skipped = int32_t(shps - main_start) + listing.code[shps].target;
        append_range(body, listing, shps + 2, main_start - 1);
    }

    uint32_t shps = 0;
    uint32_t main_start = 0;
    int32_t skipped = 0; // the instructions after shpe that only its own lane runs, such as the allocator's copies
    Listing body;
};

} // namespace

void complete_preamble(Listing& listing, Context& context, std::span<const adreno::Instruction> target_aliases) {
    const std::vector<ConstRange> literals =
        context.stores_literals ? find_literals_read(listing, context.launch) : std::vector<ConstRange>();
    const PreambleCut cut(listing);
    if (cut.main_start == 0 && literals.empty() && target_aliases.empty())
        return;
    const std::optional<Listing> scalar = cut.skipped == 0 ? in_shared_registers(cut.body, context.core) : std::nullopt;
    const bool is_early = context.launch.early_preamble = scalar && context.core.has_early_preamble;
    const Note note{listing.notes[cut.shps].line};
    Listing body = scalar.value_or(cut.body);
    store_literals(body, literals, context.launch, note);
    // An alias.tex must not follow these, so they come last.
    for (const adreno::Instruction& alias : target_aliases)
        body.add(alias, note);
    for (adreno::Instruction& instruction : body.code)
        instruction.a.advance |= is_early && instruction.dst.is_register(adreno::a1);

    // Whatever stands before shps would be part of an early preamble, so it goes behind.
    const uint32_t kept_before = is_early ? 0 : cut.shps;
    const int32_t distance = int32_t(body.size()) + 3 + cut.skipped;
    Listing result;
    append_range(result, listing, 0, kept_before);
    result.add({.op = adreno::Op::Shps, .target = distance}, note);
    result.add({.op = adreno::Op::Getone, .target = distance - 1}, {note.line, true});
    append_range(result, body, 0, body.size());
    result.add({.op = adreno::Op::Shpe}, note);
    append_range(result, listing, kept_before, cut.shps);
    append_range(result, listing, cut.main_start, listing.size());
    listing = std::move(result);
}

} // namespace tepui::ir3
