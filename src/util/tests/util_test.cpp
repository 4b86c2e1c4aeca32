#include <cmath>
#include <filesystem>

#include <gtest/gtest.h>

#include "util/archive.h"
#include "util/file.h"
#include "util/half.h"
#include "util/text.h"

namespace tepui {
namespace {

TEST(Text, NormalizesWindowsAndOldMacFiles) {
    EXPECT_EQ(normalize_text("\xEF\xBB\xBF"
                             "a\r\nb\rc\n"),
              "a\nb\nc\n");
}

TEST(Text, ParsesOnlyWholeNumbers) {
    EXPECT_EQ(parse_integer("-0x10"), -16);
    EXPECT_EQ(parse_integer("12x"), std::nullopt);
    EXPECT_EQ(parse_integer(""), std::nullopt);
    EXPECT_EQ(parse_float("+1.5e1"), 15.0);
    EXPECT_EQ(parse_float("1.5f"), std::nullopt);
}

TEST(Half, EveryValueSurvivesTheRoundTrip) {
    for (uint32_t bits = 0; bits < 0x10000; ++bits) {
        const float value = half_to_float(uint16_t(bits));
        if (!std::isnan(value)) {
            ASSERT_EQ(float_to_half(value), bits);
        }
    }
}

TEST(Half, RoundsTiesToEvenOrTowardZero) {
    EXPECT_EQ(float_to_half(2049.0F), 0x6800);
    EXPECT_EQ(float_to_half(2051.0F), 0x6802);
    EXPECT_EQ(float_to_half(65520.0F), 0x7c00);
    EXPECT_EQ(float_to_half_toward_zero(2051.9F), 0x6801);
    EXPECT_EQ(float_to_half_toward_zero(1e9F), 0x7bff);
}

TEST(File, AMissingFileIsNamedWithTheCause) {
    try {
        read_file("no/such.spv");
        FAIL();
    } catch (const Error& error) {
        EXPECT_EQ(error.describe(), "no/such.spv: cannot read: No such file or directory");
    }
}

TEST(File, WritingThroughALinkKeepsTheLink) {
    const std::string target = testing::TempDir() + fmt::format("tepui-target-{}", int(getpid()));
    const std::string link = target + "-link";
    write_text_file(target, "old");
    std::filesystem::create_symlink(target, link);
    write_text_file(link, "new");
    EXPECT_EQ(read_text_file(target), "new");
    std::filesystem::remove(link);
    std::filesystem::remove(target);
}

struct OldRecord {
    int32_t count = 0;
    std::vector<std::string> names;
    void fields(auto& archive) { archive(count, names); }
};

struct NewRecord : OldRecord {
    float scale = 2.5F;
    void fields(auto& archive) { archive(count, names, scale); }
};

TEST(Archive, AppendedMembersKeepTheirDefaults) {
    const auto stored = to_archive(std::vector<OldRecord>{{-7, {"a", "\xC3\xA9"}}, {1, {}}});
    const auto read = from_archive<std::vector<NewRecord>>(stored);
    ASSERT_EQ(read.size(), 2U);
    EXPECT_EQ(read[0].count, -7);
    EXPECT_EQ(read[0].names[1], "\xC3\xA9");
    EXPECT_EQ(read[1].scale, 2.5F);
}

TEST(Archive, TruncationIsAnError) {
    auto stored = to_archive(OldRecord{1, {"name"}});
    stored.pop_back();
    EXPECT_THROW(from_archive<OldRecord>(stored), Error);
}

} // namespace
} // namespace tepui
