// What a flag write tests after each kind of operation, and how the test goes into flags A and B.
#include <functional>

#include "broadcom/simulator/arithmetic.h"

namespace tepui::qpu {
namespace {

void write_flags(Registers& registers, FlagWrite write, const Flag& test) {
    Flag& a = registers.flags[flag::A];
    if (const FlagWriteInfo& how = info(write); how.is_update) {
        a = (how.negates_a ? !a : a) & (how.negates_test ? !test : test);
    } else {
        registers.flags[flag::B] = a;
        a = test;
    }
}

// Test is a function of one lane's sources and result.
template <typename Test>
const Step* test_result_step(Registers& registers, const Step* step) {
    const Value &a = registers.slots[step->a], &b = registers.slots[step->b], &result = registers.slots[step->dest];
    const LaneMask set =
        lanes_where([&](unsigned lane) { return Test{}(a.lanes[lane], b.lanes[lane], result.lanes[lane]); });
    write_flags(registers, FlagWrite(step->detail), {set, result.undefined, result.origin});
    return step + 1;
}

template <typename Test>
HandlerVersions testing_result(Test) {
    return versions_of<test_result_step<Test>>;
}

// fcmp has no result, only flags. All are clear for a NaN.
template <typename Compare>
const Step* compare_floats_step(Registers& registers, const Step* step) {
    const Value &a = registers.slots[step->a], &b = registers.slots[step->b];
    const LaneMask set =
        lanes_where([&](unsigned lane) { return Compare{}(as_float(a.lanes[lane]), as_float(b.lanes[lane])); });
    write_flags(registers, FlagWrite(step->detail),
                {set, LaneMask(a.undefined | b.undefined), a.undefined ? a.origin : b.origin});
    return step + 1;
}

const Step* unspecified_test_step(Registers& registers, const Step* step) {
    write_flags(registers, FlagWrite(step->detail), {0, all_lanes, {Origin::UnspecifiedResult}});
    return step + 1;
}

const Step* save_flags_step(Registers& registers, const Step* step) {
    registers.flags[flag::SavedA] = registers.flags[flag::A];
    registers.flags[flag::SavedB] = registers.flags[flag::B];
    return step + 1;
}

// Flags test the result of these as a float, so that -0 is zero and is not negative.
bool gives_float(Op op) {
    switch (op) {
    case Op::Fmov:
    case Op::Fadd:
    case Op::Fsub:
    case Op::Fmul:
    case Op::Fmin:
    case Op::Fmax:
    case Op::Fround:
    case Op::Ftrunc:
    case Op::Ffloor:
    case Op::Fceil:
    case Op::Fdx:
    case Op::Fdy: return true;
    default: return false;
    }
}

// The carry is known for only three operations besides fcmp. After min it is a signed comparison.
HandlerVersions carry_handler(Op op) {
    switch (op) {
    case Op::Add: return testing_result([](uint32_t a, uint32_t, uint32_t result) { return result < a; });
    case Op::Sub: return testing_result([](uint32_t a, uint32_t b, uint32_t) { return a < b; });
    case Op::Min: return testing_result([](uint32_t a, uint32_t b, uint32_t) { return int32_t(a) > int32_t(b); });
    default: return versions_of<unspecified_test_step>;
    }
}

} // namespace

HandlerVersions flag_write_handler(Op op, FlagTest test) {
    if (op == Op::Fcmp)
        return test == FlagTest::Zero       ? versions_of<compare_floats_step<std::equal_to<>>>
               : test == FlagTest::Negative ? versions_of<compare_floats_step<std::less<>>>
                                            : versions_of<compare_floats_step<std::less_equal<>>>;
    if (test == FlagTest::Carry || op == Op::Faddnf)
        return carry_handler(op);
    if (test == FlagTest::Zero && gives_float(op))
        return testing_result([](uint32_t, uint32_t, uint32_t result) { return (result & 0x7fffffff) == 0; });
    if (test == FlagTest::Zero)
        return testing_result([](uint32_t, uint32_t, uint32_t result) { return result == 0; });
    if (gives_float(op))
        return testing_result([](uint32_t, uint32_t, uint32_t result) { return as_float(result) < 0; });
    return testing_result([](uint32_t, uint32_t, uint32_t result) { return int32_t(result) < 0; });
}

HandlerVersions save_flags_handler() {
    return versions_of<save_flags_step>;
}

} // namespace tepui::qpu
