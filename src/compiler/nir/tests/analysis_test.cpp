#include <gtest/gtest.h>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/text.h"
#include "compiler/nir/form/validate.h"

namespace tepui::nir {
namespace {

InstrId named(const Shader& shader, const std::string& name) {
    for (const InstrId index : shader.ids())
        if (shader.names[shader[index].name] == name)
            return index;
    ADD_FAILURE() << "no value is named " << name;
    return no_instr;
}

TEST(Divergence, ACounterIsUniformInsideADivergentLoopAndNotAfterIt) {
    const Shader shader = parse(R"(
        %lane:32 = load_local_invocation_index
        loop 0 name=loop
            %i:32 = phi name=inside
            %done:1 = uge %i, %lane
            if %done
                break %i
            endif
            %next:32 = iadd %i, 1
        endloop %next
        %last:32 = phi name=after
        %first:32 = read_first_lane %last name=first)");
    const std::vector<uint8_t> divergent = find_divergence(shader);
    EXPECT_TRUE(divergent[named(shader, "loop")]);
    EXPECT_FALSE(divergent[named(shader, "inside")]);
    EXPECT_TRUE(divergent[named(shader, "after")]);
    EXPECT_FALSE(divergent[named(shader, "first")]);
}

TEST(Divergence, AUniformBreakUnderADivergentIfIsDivergent) {
    const Shader shader = parse(R"(
        %face:1 = load_front_facing
        %n:32 = load_uniform 0
        %stop:1 = ieq %n, 3
        if %face
            loop name=even
                if %stop
                    break
                endif
            endloop
        else 1
        endif 2
        %side:32 = phi name=side
        loop name=uneven
            if %face
                if %stop name=test
                    break
                endif
            endif
        endloop)");
    const std::vector<uint8_t> divergent = find_divergence(shader);
    EXPECT_FALSE(divergent[named(shader, "even")]);
    EXPECT_TRUE(divergent[named(shader, "side")]);
    EXPECT_FALSE(divergent[named(shader, "test")]);
    EXPECT_TRUE(divergent[named(shader, "uneven")]);
}

TEST(KnownBits, FollowInvocationIdsAndCounters) {
    const Shader shader = parse(R"(
        shader size_x=64
        %id:32x3 = load_local_invocation_id
        %offset:32 = ishl %id.x, 4 name=offset
        %wrapped:32 = iadd %offset, -16 name=wrapped
        loop 0
            %i:32 = phi name=counter
            %done:1 = uge %i, 40
            if %done
                break
            endif
            %next:32 = iadd %i, 8
        endloop %next)");
    const std::vector<KnownBits> known = find_known_bits(shader);
    EXPECT_EQ(known[named(shader, "offset")].maximum, 63U * 16);
    EXPECT_EQ(known[named(shader, "offset")].zeros, ~(63U * 16));
    EXPECT_EQ(known[named(shader, "wrapped")].zeros, 15U);
    EXPECT_EQ(known[named(shader, "counter")].maximum, 47U);
    EXPECT_EQ(known[named(shader, "counter")].zeros & 15, 7U);
}

TEST(Pressure, AValueThatEntersALoopLivesToItsEnd) {
    const Shader shader = parse(R"(
        %a:32x2 = load_shared 0
        loop
            %b:32 = iadd %a.x, %a.y
            store_shared 0, %b
            %c:1 = load_front_facing name=late
            if %c
                break
            endif
        endloop
        %d:1 = is_helper name=after)");
    const std::vector<uint32_t> pressure = estimate_pressure(shader);
    EXPECT_EQ(pressure[named(shader, "late")], 2U);
    EXPECT_EQ(pressure[named(shader, "after")], 0U);
}

TEST(Validator, OnlyTheStrictFormForbidsAUseOutsideItsRegion) {
    const Shader shader = parse("loop\n%a:32 = load_shared 0\nbreak\nendloop\nstore_shared 4, %a");
    EXPECT_FALSE(find_violation(shader, Strictness::AsRead));
    EXPECT_THROW(validate(shader, "parsing"), Error);
}

} // namespace
} // namespace tepui::nir
