// Doubles, and atomics on 64-bit integers and on floats.
//
// As with floats, the doubles hold whole numbers that no operation rounds, but here of up to 52 bits. A root or a
// quotient is cut to a whole number, from which it lies far further than any allowed error. Each invocation applies the
// atomics to slots of its own, so that the values they return are defined.
#include "tools/fuzz/resources.h"
#include "util/text.h"

namespace tepui::fuzz {

namespace {

// `big` stays within [0, 2^32), and the others within 2^35 of zero.
constexpr const char* double_statements[] = {
    "big = mod(big * double($ & 0xfffffu) + double($), 4294967296.0lf);\n",
    "big = mod(abs(roundEven(big_list[$ % 3u] * 0.25lf)), 4294967296.0lf);\n",
    "bigs = floor(bigs.yzx * 0.5lf) + dvec3($, int($), big);\n",
    "bigs.xz = ceil((bigs.zy - dvec2($, big)) * 0.25lf);\n",
    "if (bigs.x < big) bigs.z = trunc(fma(big, 0.75lf, double($)));\n",
    "bigs[$ % 3u] = clamp(bigs.y, -big, double($)) * sign(bigs.x);\n",
    "big_list[$ % 3u] = max(-big, double(int($)));\n",
    "big_list[$ % 3u] = trunc(dot(bigs, dvec3($ & 3u, -1, 2)) * 0.125lf);\n",
};
constexpr const char* double_lookups[] = {
    "uvec4(big, mod(bigs, 65536.0lf))",
    "uvec4(sqrt(big + dvec4($ & 255u, 1, 2, 3) + 0.5lf))",
    "uvec4((dvec4($, big, 7, 0) + 0.5lf) / double($ % 1000u + 1u))",
    "uvec4(unpackDouble2x32(abs(big_list[$ % 3u]) + 1.0lf), unpackDouble2x32(ldexp(big + 1.0lf, int($ & 63u))))",
    "uvec4(float(mod(big, 4096.0lf)), lessThan(bigs, dvec3($)))",
};

// The frame and the aliased buffers have the bindings below it.
constexpr unsigned atomics_binding = 7;

} // namespace

void add_doubles(Resources& resources) {
    resources.declarations.emplace_back("double big = 3.0lf;\ndvec3 bigs = dvec3(1, -2, 4000000000.0lf);\n"
                                        "double big_list[3] = double[](5.0lf, -6.0lf, 7.0lf);\n");
    resources.statements.insert(resources.statements.end(), std::begin(double_statements), std::end(double_statements));
    resources.lookups.insert(resources.lookups.end(), std::begin(double_lookups), std::end(double_lookups));
    resources.final_lookups.emplace_back("uvec4(big, mod(bigs, 4294967296.0lf))");
    resources.final_lookups.emplace_back("uvec4(mod(dvec4(big_list[0], big_list[1], big_list[2], 1), 4294967296.0lf))");
}

void add_wide_atomics(Frame& frame, Resources& resources) {
    const bool has_integers = !frame.without.int64_atomics && !frame.without.sized_types;
    frame.more_extensions = "#extension GL_EXT_shader_atomic_float : require\n"
                            "#extension GL_EXT_shader_atomic_float2 : require\n";
    resources.declarations.push_back(
        fmt::format("struct Slot {{ float real; {} whole; }};\n"
                    "layout(std430, binding = {}) coherent buffer Slots {{ Slot slots[]; }};\n",
                    has_integers ? "uint64_t" : "uvec2", atomics_binding));
    append_format(resources.commands, "ssbo {} {}\n", atomics_binding, 16 * frame.invocations());
    // The minimum after each sum keeps the float small enough to be exact.
    resources.statements.emplace_back(
        "tally.x += uint(atomicAdd(slots[id].real, float($ & 255u)));\natomicMin(slots[id].real, 4096.0);\n");
    resources.statements.emplace_back("tally.y += uint(atomicMax(slots[id].real, float($ & 1023u)));\n");
    resources.statements.emplace_back("tally.z += uint(atomicExchange(slots[id].real, float($ & 63u)));\n");
    resources.final_lookups.emplace_back("uvec4(slots[id].real)");
    if (!has_integers)
        return;
    frame.more_extensions += "#extension GL_ARB_gpu_shader_int64 : require\n"
                             "#extension GL_EXT_shader_atomic_int64 : require\n";
    for (const char* operation : {"Add", "Min", "Max", "Xor", "Exchange"})
        resources.statements.push_back(fmt::format(
            "tally.zw += unpackUint2x32(atomic{}(slots[id].whole, packUint2x32(uvec2($, $))));\n", operation));
    resources.statements.emplace_back("atomicCompSwap(slots[id].whole, slots[id].whole & ~uint64_t($ & 1u), ~0ul);\n");
    resources.final_lookups.emplace_back("unpackUint2x32(slots[id].whole).xyxy");
}

} // namespace tepui::fuzz
