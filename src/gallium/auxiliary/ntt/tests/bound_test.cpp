// The back end as a driver with its own bindings uses it: translate_bound(), and the limits that such a driver sets.
#include <gtest/gtest.h>

#include "compiler/nir/form/text.h"
#include "gallium/auxiliary/ntt/translation.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "gallium/drivers/drivers.h"

namespace tepui::ntt {
namespace {

tgsi::Limits full_limits() {
    tgsi::Limits limits = gallium::softpipe_driver().limits(Stage::Vertex);
    limits.opcodes = tgsi::OpcodeSet::all();
    return limits;
}

// The instructions without END, a line for each.
std::string bound_code(const std::string& nir_text, const tgsi::Limits& limits = full_limits()) {
    nir::Shader shader = nir::parse(nir_text);
    const tgsi::Program program = translate_bound(shader, limits, {.validate = true}).program;
    std::string text;
    for (size_t i = 0; i + 1 < program.instructions.size(); ++i)
        text += tgsi::print(program, program.instructions[i]) + "\n";
    return text;
}

TEST(BoundTranslation, KeepsTheDriversNumbers) {
    EXPECT_EQ(
        bound_code("shader stage=vertex\n%a:32x4 = load_input location=5\n%s:32 = load_vector_argument argument=2\n"
                   "%c:32x4 = load_uniform 48\n%r:32x4 = ffma %a, %c, %s.xxxx\nstore_output %r location=7\n"),
        "MAD OUT[7], IN[5], CONST[0][3], SV[2].xxxx\n");
}

TEST(BoundTranslation, ReadsAndIndexesTheOutputsOfAPatch) {
    EXPECT_EQ(
        bound_code("shader stage=tess_control\n%id:32 = load_vector_argument argument=0\n"
                   "%a:32 = load_indexed_input %id, _ location=1\nstore_indexed_output %id, _, %a location=2\n"
                   "%b:32 = load_output 1, _ location=2\nstore_indexed_output _, %id, %b location=3 component=1\n"),
        "UARL ADDR[1].x, SV[0].xxxx\nMOV TEMP[0].w, IN[ADDR[1].x][1].xxxx\nMOV OUT[ADDR[1].x][2].x, TEMP[0].wwww\n"
        "MOV TEMP[0].x, OUT[1][2].xxxx\nUARL ADDR[0].x, SV[0].xxxx\nMOV OUT[ADDR[0].x+3].y, TEMP[0].xxxx\n");
}

// softpipe's atomics write all four channels.
TEST(BoundTranslation, KeepsOtherValuesOutOfTheRegisterOfAnAtomic) {
    EXPECT_EQ(bound_code("shader stage=compute\nresource name=b kind=storage_buffer binding=3\n"
                         "%a:32 = atomic_ssbo _, 0, 1, _ resource=0 atomic=add\n"
                         "%b:32 = atomic_ssbo _, 0, 1, _ resource=0 atomic=add\nstore_ssbo _, %a, %b resource=0\n"),
              "ATOMUADD TEMP[0].x, BUFFER[3], IMM[0].xxxx, IMM[0].yyyy\nATOMUADD TEMP[1].x, BUFFER[3], IMM[0].xxxx, "
              "IMM[0].yyyy\n"
              "STORE BUFFER[3].x, TEMP[0].xxxx, TEMP[1].xxxx\n");
}

TEST(BoundTranslation, AvoidsWhatVirglrendererMisreads) {
    tgsi::Limits limits = full_limits();
    limits.becomes_glsl = true;
    limits.reuses_temporaries = false;
    const std::string code = bound_code("shader stage=vertex\n%s:32x2 = load_vector_argument argument=0\n"
                                        "%n:32x2 = inot %s\nstore_output %n location=0 component=2\n",
                                        limits);
    EXPECT_EQ(code, "MOV TEMP[0].xy, SV[0].xyxx\nNOT TEMP[1].x, TEMP[0].xxxx\nNOT TEMP[1].y, TEMP[0].yyyy\n"
                    "MOV OUT[0].zw, TEMP[1].xxxy\n");
}

TEST(BoundTranslation, MarksAnExactComparisonAsPrecise) {
    EXPECT_EQ(bound_code("shader stage=vertex\n%a:32 = load_input location=0\n%c:1 = feq %a, %a exact\n"
                         "%r:32 = b2i %c\nstore_output %r location=0\n"),
              "FSEQ_PRECISE TEMP[0].w, IN[0].xxxx, IN[0].xxxx\nAND OUT[0].x, TEMP[0].wwww, IMM[0].xxxx\n");
}

TEST(BoundTranslation, BuildsTheDoubleInstructionsThatADriverLacks) {
    tgsi::Limits limits = full_limits();
    limits.opcodes = limits.opcodes - tgsi::OpcodeSet{tgsi::Opcode::DSQRT};
    EXPECT_EQ(bound_code("shader stage=vertex\n%a:32x2 = load_input location=0\n%x:64 = pack_64 %a.x, %a.y\n"
                         "%root:64 = fsqrt %x\n%r:32 = f2f %root\nstore_output %r location=0\n",
                         limits),
              "DRSQ TEMP[0].xy, IN[0].xyxx\nDRCP TEMP[0].xy, TEMP[0].xyxx\nD2F OUT[0].x, TEMP[0].xyxx\n");
}

TEST(BoundTranslation, PutsTheReferenceBeforeTheLevel) {
    EXPECT_EQ(
        bound_code("shader stage=vertex\nresource name=t kind=sampled_image binding=2 dim=cube arrayed=1 shadow=1\n"
                   "%at:32x4 = load_input location=0\n%more:32x4 = load_input location=1\n"
                   "%r:32 = tex_lod _, _, %at, _, %more.z, %more.w, _, _, _ resource=0 sampler=0\nstore_output %r "
                   "location=0\n"),
        "TXL2 OUT[0].x, IN[0], IN[1].zwzz, SAMP[2], SHADOWCUBEARRAY\n");
}

} // namespace
} // namespace tepui::ntt
