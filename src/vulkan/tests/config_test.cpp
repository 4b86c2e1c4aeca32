#include <gtest/gtest.h>

#include "util/error.h"
#include "vulkan/config.h"

namespace tepui::vk {
namespace {

// Version 1 of the format, which every later release must read.
const char* const version_1_config =
    "\xEF\xBB\xBF<?xml version='1.0'?>\r\n"
    "<driconf version='1'> <!-- caf\xC3\xA9 -->\r\n"
    "  <device driver='radv'><engine name='x'><option name='theirs' value=''/></engine></device>\r\n"
    "  <device driver='tepui'>\r\n"
    "    <option name='validate' value='True'/>\r\n"
    "    <application name='Game' executable='game'>\r\n"
    "      <option name='stress' value='spill-all'/>\r\n"
    "      <shader hash='00FF'><option name='stress' value=' min-threads '/></shader>\r\n"
    "    </application>\r\n"
    "  </device>\r\n"
    "  <device target='gfx1030'><option name='wave_size' value='32'/></device>\r\n"
    "</driconf>\r\n";

TEST(Config, LaterAndNarrowerOptionsOverrideEarlierOnes) {
    const Config config(version_1_config, "drirc");
    EXPECT_TRUE(config.settings_for({"a630", "other", "", ""}).validate);
    EXPECT_EQ(config.settings_for({"a630", "other", "", "00ff"}).stress, "");
    EXPECT_EQ(config.settings_for({"a630", "game", "", "1234"}).stress, "spill-all");
    EXPECT_EQ(config.settings_for({"a630", "game", "", "00ff"}).stress, "min-threads");
    EXPECT_EQ(config.settings_for({"a630", "game", "", ""}).wave_size, 0U);
    EXPECT_EQ(config.settings_for({"gfx1030", "game", "", ""}).wave_size, 32U);
}

std::string config_error(const std::string& inner) {
    try {
        return Config("<driconf>\n<device>\n" + inner + "\n</device></driconf>", "drirc").settings_for({}).stress;
    } catch (const Error& error) {
        return error.describe();
    }
}

TEST(Config, AMistakeIsReportedWithItsLine) {
    EXPECT_EQ(config_error("<option name='wave_size' value='48'/>"),
              "drirc:3: option 'wave_size' must be 0, 32 or 64, not '48'");
    EXPECT_EQ(config_error("<option name='validate'/>"), "drirc:3: <option> needs the attribute 'value'");
    EXPECT_EQ(config_error("<application exe='game'/>"), "drirc:3: <application> has no attribute 'exe'");
    EXPECT_EQ(config_error("<application>"), "drirc:4: mismatched tag");
    EXPECT_TRUE(
        config_error("<option name='stress' value='spill'/>").starts_with("drirc:3: unknown stress mode 'spill'"));
    EXPECT_TRUE(config_error("<device/>").starts_with("drirc:3: <device> does not belong here"));
}

} // namespace
} // namespace tepui::vk
